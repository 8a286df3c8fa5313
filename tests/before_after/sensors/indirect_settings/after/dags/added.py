from airflow import DAG
from airflow.sensors.bash import BashSensor

dag = DAG("added", schedule="@daily")
dag.add_task(
    BashSensor(
        task_id="wait",
        bash_command="true",
        mode="reschedule",
        timeout=24 * 60 * 60,
    ),
)
