import os
from datetime import datetime, timedelta

from airflow import DAG
from airflow.sensors.bash import BashSensor

ARGS = {"execution_timeout": timedelta(minutes=30), "retries": 2}

with DAG("bounds", start_date=datetime(2025, 3, 1), schedule="@weekly", default_args=ARGS):
    BashSensor(
        task_id="three_tries",
        bash_command="true",
        mode="reschedule",
        timeout=100 * 60,
    )
    BashSensor(
        task_id="one_try",
        bash_command="true",
        retries=0,
        mode="reschedule",
        timeout=30 * 60,
    )
    BashSensor(
        task_id="unbounded",
        bash_command="true",
        execution_timeout=None,
        mode="reschedule",
    )
    BashSensor(task_id="shorter_timeout", bash_command="true", timeout=600)
    BashSensor(task_id="longer_timeout", bash_command="true", timeout=7200)
    BashSensor(task_id="optional", bash_command="true", soft_fail=True)
    BashSensor(task_id="any_tries", bash_command="true", retries=int(os.getenv("TRIES", "1")))
    BashSensor(task_id="pinned", bash_command="true", mode="poke")
