from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

HOST = "{{ var.json.database['host'] }}"
ENV = {"STAGE": "{{ var.value.stage }}"}


def describe():
    database = Variable.get("database", deserialize_json=True)
    host = database["host"]
    env = {"STAGE": Variable.get("stage")}
    return host, database["port"] + 1, env["STAGE"]


with DAG("export"):
    BashOperator(task_id="ping", bash_command=f"ping {HOST}", env=ENV)
    PythonOperator(task_id="describe", python_callable=describe)
