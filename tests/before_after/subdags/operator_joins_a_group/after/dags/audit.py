from airflow import DAG
from airflow.sensors.external_task import ExternalTaskSensor

with DAG("audit", schedule=None):
    ExternalTaskSensor(
        task_id="counted",
        external_dag_id="stock",
        external_task_id="north.group_done",
    )
