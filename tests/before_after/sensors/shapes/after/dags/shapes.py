from datetime import datetime
from functools import partial

from airflow import DAG
from airflow.operators.python import PythonOperator
from airflow.sensors.bash import BashSensor
from airflow.sensors.filesystem import FileSensor

optional_file = partial(FileSensor, soft_fail=True)


def wait_inside_a_task(**context):
    BashSensor(task_id="inner", bash_command="true").execute(context)


with DAG("shapes", start_date=datetime(2025, 3, 1), schedule="@daily"):
    waits = [
        FileSensor(task_id=name, filepath=name, mode="reschedule", timeout=24 * 60 * 60)
        for name in ("a", "b")
    ]
    FileSensor.partial(
        task_id="mapped",
        mode="reschedule",
        timeout=24 * 60 * 60,
    ).expand(
        filepath=["c", "d"],
    )
    optional_file(task_id="prepared", filepath="e", mode="reschedule")
    FileSensor(task_id="deferred", filepath="f", deferrable=True, timeout=24 * 60 * 60)
    FileSensor(
        task_id="announced",
        filepath="g",
        on_execute_callback=print,
        timeout=24 * 60 * 60,
    )
    PythonOperator(task_id="outer", python_callable=wait_inside_a_task)
