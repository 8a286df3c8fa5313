from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import as_one_task

START = datetime(2024, 1, 1)

with DAG("shop", start_date=START, schedule=None) as dag:
    # Shelves first.
    with TaskGroup("shelves") as shelves:
        dust = BashOperator(task_id="dust", bash_command="echo dust")
        dust >> BashOperator(task_id="fill", bash_command="echo fill")
    first = as_one_task(shelves)

    tills = TaskGroup("tills")
    lock = BashOperator(task_id="lock", bash_command="echo lock")
    BashOperator(task_id="empty", bash_command="echo empty", task_group=tills)
    first >> as_one_task(tills) >> lock
