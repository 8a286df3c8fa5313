from datetime import datetime

from airflow import DAG

from checks import checks

START = datetime(2024, 1, 1)

dag = DAG("south", start_date=START, schedule=None)
with dag:
    verify = checks()
