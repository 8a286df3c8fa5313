from airflow import DAG
from airflow.operators.python import PythonOperator

import grid

with DAG("single", schedule=None):
    PythonOperator(task_id="report", python_callable=grid.report)
