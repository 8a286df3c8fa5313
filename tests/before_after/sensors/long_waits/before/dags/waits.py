import os
from datetime import datetime, time, timedelta

from airflow import DAG
from airflow.sensors.bash import BashSensor
from airflow.sensors.date_time import DateTimeSensor
from airflow.sensors.time_delta import TimeDeltaSensor
from airflow.sensors.time_sensor import TimeSensor

START = datetime(2025, 3, 1)

with DAG("daily", start_date=START, schedule="@daily"):
    TimeDeltaSensor(task_id="short", delta=timedelta(hours=2))
    TimeDeltaSensor(task_id="long", delta=timedelta(hours=30))
    TimeSensor(task_id="morning", target_time=time(6, 30))
    TimeSensor(task_id="midnight", target_time=time(23, 45))
    DateTimeSensor(task_id="any_time", target_time="{{ macros.ds_add(ds, 3) }}")
    BashSensor(task_id="optional", bash_command="true", soft_fail=True)
    BashSensor(task_id="seldom", bash_command="true", poke_interval=86400)

with DAG("weekdays", start_date=START, schedule="0 6 * * 1-5"):
    BashSensor(task_id="wait", bash_command="true")

with DAG("monthly", start_date=START, schedule="0 6 1 * *"):
    BashSensor(task_id="wait", bash_command="true")

with DAG("configured", start_date=START, schedule=os.getenv("SCHEDULE")):
    BashSensor(task_id="wait", bash_command="true")
