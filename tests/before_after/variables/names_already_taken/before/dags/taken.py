from airflow import DAG
from airflow.models import Variable
from airflow.operators.python import PythonOperator

TOKEN = Variable.get("token")
TYPE = Variable.get("type")
cache = {}


def get_token():
    return cache.setdefault("token", TOKEN)


def call():
    return get_token(), TOKEN, type(TYPE)


with DAG("taken", schedule=None):
    PythonOperator(task_id="call", python_callable=call)
