import pendulum
from airflow import DAG

START = pendulum.datetime(2024, 1, 1, tz="Europe/Paris")

sales = DAG("sales", start_date=START, schedule_interval="0 3 * * *")
tidy = DAG("tidy", start_date=START)
