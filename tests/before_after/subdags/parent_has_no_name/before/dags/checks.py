from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

START = datetime(2024, 1, 1)


def checks(parent_id):
    with DAG(parent_id + ".checks", start_date=START, schedule=None) as child:
        BashOperator(task_id="rows", bash_command="echo rows")
    return child
