from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)


def stocktake(dag_id, *, aisle, schedule=None):
    with DAG(dag_id, start_date=START, schedule=schedule, description="One aisle") as child:
        BashOperator(task_id="count", bash_command=f"echo {aisle}")
    return child


with DAG("shop", start_date=START, schedule=None):
    previous = EmptyOperator(task_id="open")
    for aisle in range(2):
        child = stocktake(f"shop.aisle_{aisle}", aisle=aisle, schedule=None)
        current = SubDagOperator(task_id=f"aisle_{aisle}", subdag=child)
        previous >> current
        previous = current
