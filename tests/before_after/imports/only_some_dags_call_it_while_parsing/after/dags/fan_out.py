from airflow import DAG
from airflow.operators.python import PythonOperator

import grid

with DAG("fan_out", schedule=None):
    for step in grid.steps():
        PythonOperator(task_id=f"step_{step}", python_callable=grid.report)
