from airflow import DAG
from airflow.sensors.bash import BashSensor
from company.policy import apply_policy

from factory import house_dag

with house_dag("daily", schedule="@daily"):
    BashSensor(
        task_id="both",
        bash_command="true",
        mode="reschedule",
        timeout=24 * 60 * 60,
    )

with house_dag("weekly", schedule="@weekly"):
    BashSensor(task_id="long_wait", bash_command="true", mode="reschedule")

with house_dag("bounded", schedule="@daily", default_args={"timeout": 600}):
    BashSensor(task_id="has_timeout", bash_command="true", mode="reschedule")

governed = {"owner": "data"}
apply_policy(governed)
with DAG("governed", schedule="@daily", default_args=governed):
    BashSensor(task_id="unknown", bash_command="true")
