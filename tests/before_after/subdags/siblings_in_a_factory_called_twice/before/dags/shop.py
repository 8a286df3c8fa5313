from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import BranchPythonOperator, PythonOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)


def size():
    return 3


def choose(ti):
    return "large" if ti.xcom_pull(task_ids="size") > 2 else "small"


def deliver(parent, name):
    with DAG(f"{parent}.{name}", start_date=START, schedule=None) as child:
        measure = PythonOperator(task_id="size", python_callable=size)
        branch = BranchPythonOperator(task_id="choose", python_callable=choose)
        small = BashOperator(task_id="small", bash_command="echo bike")
        large = BashOperator(task_id="large", bash_command="echo van {{ ti.xcom_pull('size') }}")
        measure >> branch >> [small, large]
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    SubDagOperator(task_id="east", subdag=deliver("shop", "east"))
    SubDagOperator(task_id="west", subdag=deliver("shop", "west"))
