from datetime import datetime

from airflow import DAG
from airflow.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor

START = datetime(2024, 1, 1)
SHOP = "shop"

with DAG("office", start_date=START, schedule=None) as dag:
    ExternalTaskSensor(task_id="operator", external_dag_id=SHOP, external_task_id="close", failed_states=["failed"])
    ExternalTaskSensor(task_id="tasks", external_dag_id=f"{SHOP}.close", external_task_ids=["count"])
    ExternalTaskSensor(
        task_id="run",
        external_dag_id="shop.close",
    )
    ExternalTaskMarker(task_id="clear", external_dag_id=SHOP, external_task_id="close")
