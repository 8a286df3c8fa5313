from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import PythonOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import as_one_task

START = datetime(2024, 1, 1)


def total(sources, ti):
    return [ti.xcom_pull(task_ids=source) for source in sources]


def takings(name):
    with TaskGroup(name, prefix_group_id=False) as child:
        card = BashOperator(task_id="card", bash_command="echo 2")
        card >> PythonOperator(task_id="total", python_callable=total, op_args=[["card"]])
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    as_one_task(takings("takings")) >> EmptyOperator(task_id="bank")
