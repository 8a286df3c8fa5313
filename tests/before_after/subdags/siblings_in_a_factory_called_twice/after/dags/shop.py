from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import (
    BranchPythonOperator,
    PythonOperator,
    get_current_context,
)
from airflow.utils.task_group import TaskGroup

START = datetime(2024, 1, 1)


def size():
    return 3


def choose(ti):
    return (
        get_current_context()["task"].task_group.child_id("large")
        if ti.xcom_pull(task_ids=ti.task.task_group.child_id("size")) > 2
        else get_current_context()["task"].task_group.child_id("small")
    )


def deliver(name):
    with TaskGroup(name) as child:
        measure = PythonOperator(task_id="size", python_callable=size)
        branch = BranchPythonOperator(task_id="choose", python_callable=choose)
        small = BashOperator(task_id="small", bash_command="echo bike")
        large = BashOperator(
            task_id="large",
            bash_command="echo van {{ ti.xcom_pull(task.task_group.child_id('size')) }}",
        )
        measure >> branch >> [small, large]
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    deliver("east")
    deliver("west")
