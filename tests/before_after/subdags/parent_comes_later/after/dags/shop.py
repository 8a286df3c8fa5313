from datetime import datetime

from airflow import DAG
from airflow.utils.task_group import TaskGroup

START = datetime(2024, 1, 1)

# Whoever opens up.
owner = "keyholder"
dag = DAG("shop", default_args={"owner": owner}, start_date=START, schedule=None)
with TaskGroup("till", dag=dag, default_args={"owner": "airflow"}) as till:
    @dag.task
    def count():
        return 3


    count()
