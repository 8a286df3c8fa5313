from airflow import DAG
from pandas import date_range

dag = DAG("b", schedule=None, tags=[str(day.year) for day in date_range("2024", periods=1)])
