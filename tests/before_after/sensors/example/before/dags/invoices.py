from datetime import datetime, timedelta

from airflow import DAG
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.sensors.filesystem import FileSensor

with DAG("invoices", start_date=datetime(2025, 3, 1), schedule="0 5 * * *"):
    orders = ExternalTaskSensor(
        task_id="wait_for_orders",
        external_dag_id="orders",
    )
    prices = FileSensor(
        task_id="wait_for_prices",
        filepath="prices/{{ ds }}.csv",
        execution_timeout=timedelta(hours=2),
    )
