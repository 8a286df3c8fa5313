from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

from loading import load_table
from task_group_helpers import as_one_task

args = {"owner": "sales", "start_date": datetime(2024, 1, 1)}

with DAG("orders", default_args=args, schedule="@daily") as dag:
    load = as_one_task(load_table("load", args))
    load >> BashOperator(task_id="report", bash_command="echo report")
