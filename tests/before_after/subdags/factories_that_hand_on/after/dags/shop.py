from datetime import datetime

from airflow import DAG

from rounds import evening, morning
from task_group_helpers import as_one_task

START = datetime(2024, 1, 1)

dag = DAG("shop", start_date=START, schedule=None)
with dag:
    morning = as_one_task(morning())
late = evening(dag, "shop", "evening")
morning >> late
