from airflow import DAG
from airflow.operators.python import PythonOperator

from reading import *
from writing import *

with DAG("copy_rows", schedule=None):
    PythonOperator(task_id="read", python_callable=read) >> PythonOperator(task_id="write", python_callable=write)
