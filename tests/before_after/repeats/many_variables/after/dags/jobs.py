from functools import cache

from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator


@cache
def get_variable(*args, **kwargs):
    return Variable.get(*args, **kwargs)


def job(name):
    return BashOperator(
        task_id=name,
        bash_command=name,
        owner=get_variable("team", "data"),
        queue=get_variable("queue", default_var="default"),
        retries=get_variable("retries", 0, deserialize_json=True),
    )


with DAG("jobs", schedule=None):
    job("true") >> job("date")
