import os
from datetime import datetime, time, timedelta

from airflow import DAG
from airflow.sensors.bash import BashSensor
from airflow.sensors.date_time import DateTimeSensor
from airflow.sensors.time_delta import TimeDeltaSensor
from airflow.sensors.time_sensor import TimeSensor

START = datetime(2025, 3, 1)

with DAG("daily", start_date=START, schedule="@daily"):
    TimeDeltaSensor(
        task_id="short",
        delta=timedelta(hours=2),
        mode="reschedule",
        timeout=24 * 60 * 60,
    )
    TimeDeltaSensor(task_id="long", delta=timedelta(hours=30), mode="reschedule")
    TimeSensor(
        task_id="morning",
        target_time=time(6, 30),
        mode="reschedule",
        timeout=24 * 60 * 60,
    )
    TimeSensor(task_id="midnight", target_time=time(23, 45), mode="reschedule")
    DateTimeSensor(
        task_id="any_time",
        target_time="{{ macros.ds_add(ds, 3) }}",
        mode="reschedule",
    )
    BashSensor(
        task_id="optional",
        bash_command="true",
        soft_fail=True,
        mode="reschedule",
    )
    BashSensor(
        task_id="seldom",
        bash_command="true",
        poke_interval=86400,
        mode="reschedule",
    )

with DAG("weekdays", start_date=START, schedule="0 6 * * 1-5"):
    BashSensor(
        task_id="wait",
        bash_command="true",
        mode="reschedule",
        timeout=3 * 24 * 60 * 60,
    )

with DAG("monthly", start_date=START, schedule="0 6 1 * *"):
    BashSensor(task_id="wait", bash_command="true", mode="reschedule")

with DAG("configured", start_date=START, schedule=os.getenv("SCHEDULE")):
    BashSensor(task_id="wait", bash_command="true", mode="reschedule")
