from airflow import DAG
from airflow.operators.python import PythonOperator

ARGS = {"owner": "data", "max_active_tis_per_dag": 1}

with DAG("daily", schedule=None, default_args=ARGS, max_active_tasks=4):
    PythonOperator(task_id="count", python_callable=print)
