from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

DATABASE = Variable.get("database", deserialize_json=True)
HOST = DATABASE["host"]
ENV = {"STAGE": Variable.get("stage")}


def describe():
    return HOST, DATABASE["port"] + 1, ENV["STAGE"]


with DAG("export"):
    BashOperator(task_id="ping", bash_command=f"ping {HOST}", env=ENV)
    PythonOperator(task_id="describe", python_callable=describe)
