from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import as_one_task

START = datetime(2024, 1, 1)


def stocktake(group_id, *, aisle):
    with TaskGroup(group_id, tooltip="One aisle") as child:
        BashOperator(task_id="count", bash_command=f"echo {aisle}")
    return child


with DAG("shop", start_date=START, schedule=None):
    previous = EmptyOperator(task_id="open")
    for aisle in range(2):
        current = as_one_task(stocktake(f"aisle_{aisle}", aisle=aisle))
        previous >> current
        previous = current
