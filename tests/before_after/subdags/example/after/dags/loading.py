from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup


def load_table(name, args):
    with TaskGroup(name, default_args=args) as group:
        copy = BashOperator(task_id="copy", bash_command="echo copy")
        copy >> BashOperator(task_id="index", bash_command="echo index")
    return group
