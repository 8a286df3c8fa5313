from functools import singledispatch

import numpy as np
from airflow import DAG
from airflow.decorators import task
from botocore.compat import HTTPHeaders


@singledispatch
def size(value):
    return 1


@size.register
def _(value: np.ndarray):
    return value.size


@task
def headers() -> HTTPHeaders:
    return HTTPHeaders()


with DAG("dispatch", schedule=None):
    headers()
