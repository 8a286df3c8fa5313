from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator


def choose(ti):
    ti.xcom_push(key="table", value="orders")


with DAG("handover", schedule=None):
    first = PythonOperator(task_id="choose", python_callable=choose)
    first >> BashOperator(task_id="load", bash_command="load {{ ti.xcom_pull(key='table') }}")
