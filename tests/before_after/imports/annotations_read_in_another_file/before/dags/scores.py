import numpy as np
from airflow import DAG
from airflow.operators.python import PythonOperator

from checks import checked


def mean(values: np.ndarray):
    return np.mean(values)


def score():
    return checked(mean)


with DAG("scores"):
    PythonOperator(task_id="score", python_callable=score)
