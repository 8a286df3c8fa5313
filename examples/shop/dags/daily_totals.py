from datetime import datetime

from airflow import DAG
from airflow.operators.python import PythonOperator
from airflow.sensors.external_task import ExternalTaskSensor

from common.orders import total_by_shop
from common.settings import BUCKET

with DAG("daily_totals", start_date=datetime(2024, 1, 1), schedule="@daily"):
    exported = ExternalTaskSensor(
        task_id="exported",
        external_dag_id="nightly_export",
        external_task_id="upload",
    )
    totals = PythonOperator(
        task_id="totals",
        python_callable=total_by_shop,
        op_kwargs={"bucket": BUCKET},
    )
    exported >> totals
