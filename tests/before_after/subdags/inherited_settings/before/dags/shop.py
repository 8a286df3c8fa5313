from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)


def audit(parent, name, args=None):
    with DAG(f"{parent}.{name}", default_args=args, start_date=START, schedule=None) as child:
        BashOperator(task_id="read", bash_command="echo mode $MODE")
    return child


defaults = {"owner": "shop", "retries": 2, "depends_on_past": True, "pool": "default_pool", "env": {"MODE": "x"}}

dag = DAG("shop", default_args=defaults, start_date=START, schedule=None)
books = SubDagOperator(task_id="books", subdag=audit("shop", "books"), dag=dag)
