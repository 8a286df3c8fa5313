import functools

from airflow import DAG
from airflow.models import Variable
from airflow.operators.python import PythonOperator


@functools.cache
def load_token():
    return Variable.get("token")


cache = {}


def get_token():
    return cache.setdefault("token", load_token())


def call():
    TYPE = Variable.get("type")
    return get_token(), load_token(), type(TYPE)


with DAG("taken", schedule=None):
    PythonOperator(task_id="call", python_callable=call)
