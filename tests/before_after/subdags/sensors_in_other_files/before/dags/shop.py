from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)


def close(parent, name):
    with DAG(f"{parent}.{name}", start_date=START, schedule=None) as child:
        BashOperator(task_id="count", bash_command="echo count")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    SubDagOperator(task_id="close", subdag=close("shop", "close"))
