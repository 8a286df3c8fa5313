from datetime import datetime

from airflow.decorators import dag
from airflow.operators.subdag import SubDagOperator

from checks import checks

START = datetime(2024, 1, 1)


@dag(start_date=START, schedule=None)
def north():
    SubDagOperator(task_id="checks", subdag=checks("north"))


north()
