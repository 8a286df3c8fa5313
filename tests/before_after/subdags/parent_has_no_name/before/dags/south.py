from datetime import datetime

from airflow import DAG
from airflow.operators.subdag import SubDagOperator

from checks import checks

START = datetime(2024, 1, 1)

dag = DAG("south", start_date=START, schedule=None)
verify = SubDagOperator(task_id="checks", subdag=checks("south"), dag=dag)
