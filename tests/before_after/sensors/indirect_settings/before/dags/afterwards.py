from datetime import timedelta

from airflow import DAG
from airflow.sensors.bash import BashSensor

with DAG("afterwards", schedule="@daily") as dag:
    BashSensor(task_id="wait", bash_command="true")

for each in dag.tasks:
    each.execution_timeout = timedelta(minutes=10)
