from datetime import datetime
from functools import cache

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

from vendor import imported

START = datetime(2024, 1, 1)


@cache
def cached():
    with DAG("shop.cached", start_date=START, schedule=None) as child:
        BashOperator(task_id="work", bash_command="echo x")
    return child


def inspected():
    with DAG("shop.inspected", start_date=START, schedule=None) as child:
        BashOperator(task_id="work", bash_command="echo x")
    return child


def derived():
    with DAG("shop.derived", start_date=START, schedule=None) as child:
        BashOperator(task_id="work", bash_command="echo x")
    return child


def late():
    with DAG("shop.late", start_date=START, schedule=None) as child:
        BashOperator(task_id="work", bash_command="echo x")
    return child


class Patient(SubDagOperator):
    pass


with DAG("shop", start_date=START, schedule=None) as dag:
    SubDagOperator(task_id="imported", subdag=imported())
    SubDagOperator(task_id="cached", subdag=cached())
    SubDagOperator(task_id="inspected", subdag=inspected()).subdag.doc_md = "Looked into."
    Patient(task_id="derived", subdag=derived())
    child = late()
    SubDagOperator(task_id="late", subdag=child)
    BashOperator(task_id="more", bash_command="echo more", dag=child)
