from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

from steps import nightly
from task_group_helpers import as_one_task

START = datetime(2024, 1, 1)

dag = DAG("shop", start_date=START, schedule=None)
prepare = BashOperator(task_id="prepare", bash_command="echo prepare", dag=dag)
night = as_one_task(nightly(dag, "night"))
close = BashOperator(task_id="close", bash_command="echo close", dag=dag)
prepare >> night >> close
