from datetime import datetime

from airflow import DAG
from airflow.sensors.bash import BashSensor

with DAG("often", start_date=datetime(2025, 3, 1), schedule="@hourly"):
    BashSensor(task_id="wait", bash_command="true")

with DAG("twice_a_day", start_date=datetime(2025, 3, 1), schedule="0 */12 * * *"):
    BashSensor(task_id="wait", bash_command="true")
