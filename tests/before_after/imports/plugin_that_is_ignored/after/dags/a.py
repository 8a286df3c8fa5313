from airflow import DAG
from airflow.operators.python import PythonOperator
from frames import empty

with DAG("a", schedule=None):
    PythonOperator(task_id="empty", python_callable=empty)
