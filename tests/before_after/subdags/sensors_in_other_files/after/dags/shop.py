from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import as_one_task

START = datetime(2024, 1, 1)


def close(name):
    with TaskGroup(name) as child:
        BashOperator(task_id="count", bash_command="echo count")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    as_one_task(close("close"))
