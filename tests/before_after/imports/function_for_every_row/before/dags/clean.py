import numpy as np
import requests
from airflow import DAG
from airflow.operators.python import PythonOperator


def plain(value):
    return value.item() if isinstance(value, np.generic) else value


def fetch(url):
    return np.array(requests.get(url).json())


def clean(urls):
    return [[plain(value) for value in fetch(url)] for url in urls]


with DAG("clean", schedule=None):
    PythonOperator(task_id="clean", python_callable=clean, op_args=[[]])
