from datetime import datetime

from airflow import DAG
from airflow.sensors.external_task import ExternalTaskSensor

START = datetime(2024, 1, 1)


def wait(name, dag_id, task_id):
    return ExternalTaskSensor(task_id=name, external_dag_id=dag_id, external_task_id=task_id)


with DAG("office", start_date=START, schedule=None) as dag:
    wait("written", "shop.ledger", "write")
    wait("paid", "bank", "pay")
