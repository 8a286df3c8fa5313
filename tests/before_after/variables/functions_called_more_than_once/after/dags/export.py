from functools import cache

from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from tenacity import retry


@cache
def get_rate():
    return Variable.get("rate")


@cache
def get_host():
    return Variable.get("host")


def rate():
    return get_rate()


@retry
def ping():
    return get_host()


with DAG("export", user_defined_macros={"rate": rate}):
    BashOperator(task_id="rates", bash_command="echo {{ rate() }} {{ rate() }}")
    PythonOperator(task_id="ping", python_callable=ping)
