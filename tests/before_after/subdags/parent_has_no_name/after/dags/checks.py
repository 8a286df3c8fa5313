from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup


def checks():
    with TaskGroup("checks") as child:
        BashOperator(task_id="rows", bash_command="echo rows")
    return child
