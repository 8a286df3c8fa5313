from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

START = datetime(2024, 1, 1)


def restock(name):
    # The supplier takes one order at a time.
    # dagfix: review[subdags] the child's `concurrency` no longer caps its
    #   tasks; a pool can
    with TaskGroup(name) as child:
        for shelf in ("top", "bottom"):
            BashOperator(task_id=f"order_{shelf}", bash_command="echo order")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    # dagfix: review[subdags] the operator's `execution_timeout` is lost
    restock("restock")
