from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)

# Shelves first.
with DAG("shop.shelves", start_date=START, schedule=None) as shelves:
    dust = BashOperator(task_id="dust", bash_command="echo dust")
    dust >> BashOperator(task_id="fill", bash_command="echo fill")

with DAG("shop", start_date=START, schedule=None) as dag:
    first = SubDagOperator(task_id="shelves", subdag=shelves)

    tills = DAG("shop.tills", start_date=START, schedule=None)
    lock = BashOperator(task_id="lock", bash_command="echo lock")
    BashOperator(task_id="empty", bash_command="echo empty", dag=tills)
    first >> SubDagOperator(task_id="tills", subdag=tills) >> lock
