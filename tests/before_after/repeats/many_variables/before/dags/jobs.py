from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator


def job(name):
    return BashOperator(
        task_id=name,
        bash_command=name,
        owner=Variable.get("team", "data"),
        queue=Variable.get("queue", default_var="default"),
        retries=Variable.get("retries", 0, deserialize_json=True),
    )


with DAG("jobs", schedule=None):
    job("true") >> job("date")
