from datetime import timedelta

from airflow import DAG
from airflow.decorators import task, task_group
from airflow.sensors.base import BaseSensorOperator
from airflow.sensors.bash import BashSensor
from airflow.sensors.external_task import ExternalTaskSensor


class TableReady(BaseSensorOperator):
    def __init__(self, table, **kwargs):
        super().__init__(task_id=f"wait_{table}", poke_interval=5 * 60, **kwargs)

    def poke(self, context):
        return True


class Bounded(BaseSensorOperator):
    def __init__(self, timeout, **kwargs):
        super().__init__(timeout=timeout, **kwargs)

    def poke(self, context):
        return True


@task_group
def checks():
    BashSensor(task_id="in_group", bash_command="true")


@task.sensor
def arrived():
    return True


quick = lambda name: BashSensor(task_id=name, bash_command="true")

with DAG("indirect", schedule="@daily"):
    TableReady("orders")
    Bounded(600, task_id="by_position")
    checks.override(default_args={"timeout": 600})()
    optional = arrived.override(soft_fail=True)
    optional()
    for name, pause in [("a", 3600 // 4), ("b", 120)]:
        BashSensor(task_id=name, bash_command="true", poke_interval=pause)
    ExternalTaskSensor(
        task_id="later_run",
        external_dag_id="other",
        execution_delta=timedelta(days=-2),
    )

with DAG("quick", schedule="@daily", default_args={"poke_interval": 5}):
    quick("from_lambda")
