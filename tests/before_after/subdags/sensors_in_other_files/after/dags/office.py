from datetime import datetime

from airflow import DAG
from airflow.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor

START = datetime(2024, 1, 1)
SHOP = "shop"

with DAG("office", start_date=START, schedule=None) as dag:
    ExternalTaskSensor(
        task_id="operator",
        external_dag_id=SHOP,
        external_task_id="close.group_done",
        failed_states=["failed", "upstream_failed"],
    )
    ExternalTaskSensor(task_id="tasks", external_dag_id=SHOP, external_task_ids=["close.count"])
    ExternalTaskSensor(
        task_id="run",
        external_dag_id="shop",
        external_task_id="close.group_done",
    )
    ExternalTaskMarker(
        task_id="clear",
        external_dag_id=SHOP,
        external_task_id="close.group_begin",
    )
