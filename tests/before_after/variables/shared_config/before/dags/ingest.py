from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

import paths
from settings import SCHEDULE

with DAG("ingest", schedule=SCHEDULE):
    BashOperator(task_id="list", bash_command=f"ls {paths.RAW}")
    PythonOperator(task_id="path", python_callable=paths.raw_path)
