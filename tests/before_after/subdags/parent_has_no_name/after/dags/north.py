from datetime import datetime

from airflow.decorators import dag

from checks import checks

START = datetime(2024, 1, 1)


@dag(start_date=START, schedule=None)
def north():
    checks()


north()
