from airflow import DAG
from airflow.operators.python import PythonOperator

from warehouse import NAME


def score():
    try:
        from warehouse import load

        return len(load())
    except Exception:
        return 0


with DAG(NAME):
    PythonOperator(task_id="score", python_callable=score)
