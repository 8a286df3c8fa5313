from airflow import DAG
from airflow.operators.python import PythonOperator

from patches import load


def score():
    from models import Model

    return Model(), load()


with DAG("scores"):
    PythonOperator(task_id="score", python_callable=score)
