from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from tenacity import retry

RATE = Variable.get("rate")
HOST = Variable.get("host")


def rate():
    return RATE


@retry
def ping():
    return HOST


with DAG("export", user_defined_macros={"rate": rate}):
    BashOperator(task_id="rates", bash_command="echo {{ rate() }} {{ rate() }}")
    PythonOperator(task_id="ping", python_callable=ping)
