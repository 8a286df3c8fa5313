import json
import os
from datetime import datetime

from airflow import DAG
from airflow.sensors.bash import BashSensor
from airflow.utils.task_group import TaskGroup
from shared import BASE, PATIENT, wait_anywhere, wait_with

START = datetime(2025, 3, 1)
SETTINGS = json.loads(os.getenv("SETTINGS", "{}"))

with DAG("patient", start_date=START, schedule="@daily", default_args=PATIENT | {"retries": 1}):
    BashSensor(task_id="wait", bash_command="true", mode="reschedule")
    wait_anywhere()

with DAG("plain", start_date=START, schedule="@daily", default_args=BASE):
    wait_anywhere()
    wait_with("known_keys", pool="default_pool")
    BashSensor(task_id="unknown_keys", bash_command="true", **SETTINGS)
    with TaskGroup("quick", default_args={"poke_interval": 5}):
        BashSensor(task_id="wait", bash_command="true", timeout=24 * 60 * 60)
    BashSensor(
        task_id="own",
        bash_command="true",
        default_args={"mode": "poke"},
        timeout=24 * 60 * 60,
    )

with DAG("opaque", start_date=START, schedule="@daily", default_args=SETTINGS):
    BashSensor(task_id="wait", bash_command="true")
    BashSensor(task_id="decided", bash_command="true", mode="poke", timeout=60)
