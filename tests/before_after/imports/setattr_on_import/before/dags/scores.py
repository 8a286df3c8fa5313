from airflow import DAG
from airflow.operators.python import PythonOperator

from models import Model
from patches import load


def score():
    return Model(), load()


with DAG("scores"):
    PythonOperator(task_id="score", python_callable=score)
