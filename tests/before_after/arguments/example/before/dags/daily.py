from airflow import DAG
from airflow.operators.python import PythonOperator

ARGS = {"owner": "data", "provide_context": True, "task_concurrency": 1}

with DAG("daily", schedule=None, default_args=ARGS, concurrency=4, default_view="graph"):
    PythonOperator(task_id="count", python_callable=print, provide_context=True)
