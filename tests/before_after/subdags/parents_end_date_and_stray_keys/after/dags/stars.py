from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

START = datetime(2024, 1, 1)
default_args = {"start_date": START, "end_date": datetime(2034, 6, 30), "catchup": False}


def operator_class():
    return BashOperator


def dimension(name):
    child = TaskGroup(name)
    LoadOperator(task_id="load", bash_command=f"load {name}", task_group=child)
    return child


LoadOperator = operator_class()

with DAG("stars", default_args=default_args, schedule="@daily") as dag:
    stage = BashOperator(task_id="stage", bash_command="stage")
    stage >> dimension("users")
