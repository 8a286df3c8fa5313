from datetime import datetime

from airflow import DAG
from airflow.operators.subdag import SubDagOperator

from labels import labels

START = datetime(2024, 1, 1)

with DAG("shop", start_date=START, schedule=None, params={"shelf": "top"}) as dag:
    SubDagOperator(task_id="labels", subdag=labels())
