from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

from loading import load_table

args = {"owner": "sales", "start_date": datetime(2024, 1, 1)}

with DAG("orders", default_args=args, schedule="@daily") as dag:
    load = SubDagOperator(
        task_id="load",
        subdag=load_table("orders", "load", args, dag.schedule_interval),
    )
    load >> BashOperator(task_id="report", bash_command="echo report")
