from datetime import datetime, timedelta

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)


def restock(parent, name):
    # The supplier takes one order at a time.
    with DAG(f"{parent}.{name}", start_date=START, schedule=None, concurrency=1) as child:
        for shelf in ("top", "bottom"):
            BashOperator(task_id=f"order_{shelf}", bash_command="echo order")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    SubDagOperator(task_id="restock", subdag=restock("shop", "restock"), execution_timeout=timedelta(hours=1))
