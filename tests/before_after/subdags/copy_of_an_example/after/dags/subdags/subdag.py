from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup


def subdag(name, args):
    child = TaskGroup(name, default_args=args)
    EmptyOperator(task_id="only", task_group=child)
    return child
