from datetime import datetime

from airflow.sdk import dag, task


@task.sensor
def bare(timeout):
    return True


@task.sensor(poke_interval=120)
def overridden():
    return True


@task.sensor()
def settled(ti=None):
    previous = ti.xcom_pull(key="size")
    ti.xcom_push("size", 10)
    return previous == 10


@dag(start_date=datetime(2025, 3, 1), schedule="@daily")
def flow():
    bare(timeout=5)
    overridden()
    overridden.override(task_id="quick", poke_interval=5)()
    settled()


flow()
