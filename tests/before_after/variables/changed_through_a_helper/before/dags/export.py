from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

from state import remember

CURSOR = Variable.get("cursor")


def previous():
    return CURSOR


def advance():
    remember("cursor", "now")
    return previous()


with DAG("export") as dag:
    PythonOperator(task_id="advance", python_callable=advance)
    BashOperator(task_id="list", bash_command="ls " + Variable.get("folder"))

dag.doc_md = dag.get_task("list").bash_command
