from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

START = datetime(2024, 1, 1)


def restock(name):
    # The supplier takes one order at a time.
    with TaskGroup(name) as child:
        BashOperator(task_id="order", bash_command="echo order")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    restock("restock")
