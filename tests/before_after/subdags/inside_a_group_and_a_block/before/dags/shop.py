import warnings
from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator
from airflow.utils.task_group import TaskGroup

try:
    from airflow.operators.subdag import SubDagOperator
except ImportError:
    from airflow.operators.subdag_operator import SubDagOperator

warnings.simplefilter("ignore")


def weigh():
    return 5


def price(ti):
    return ti.xcom_pull("weigh") * 2


def scales(parent):
    child = DAG(f"{parent.dag_id}.scales", start_date=parent.start_date, schedule=None)
    with child:
        PythonOperator(task_id="weigh", python_callable=weigh) >> PythonOperator(task_id="price", python_callable=price)
    return child


dag = DAG("shop", start_date=datetime(2024, 1, 1), schedule=None)
child = scales(dag)
with dag:
    SubDagOperator(task_id="scales", subdag=child)
    with TaskGroup("later"):
        PythonOperator(task_id="weigh", python_callable=weigh)
