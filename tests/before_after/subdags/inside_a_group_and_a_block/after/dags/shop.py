import warnings
from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator
from airflow.utils.task_group import TaskGroup

warnings.simplefilter("ignore")


def weigh():
    return 5


def price(ti):
    return ti.xcom_pull("scales.weigh") * 2


def scales():
    child = TaskGroup("scales")
    with child:
        PythonOperator(task_id="weigh", python_callable=weigh) >> PythonOperator(task_id="price", python_callable=price)
    return child


dag = DAG("shop", start_date=datetime(2024, 1, 1), schedule=None)
with dag:
    scales()
    with TaskGroup("later"):
        PythonOperator(task_id="weigh", python_callable=weigh)
