from functools import cache

import requests
from airflow import DAG
from airflow.operators.python import PythonOperator


@cache
def _import_np():
    import numpy as np

    return np


def plain(value):
    return value.item() if isinstance(value, _import_np().generic) else value


def fetch(url):
    import numpy as np

    return np.array(requests.get(url).json())


def clean(urls):
    return [[plain(value) for value in fetch(url)] for url in urls]


with DAG("clean", schedule=None):
    PythonOperator(task_id="clean", python_callable=clean, op_args=[[]])
