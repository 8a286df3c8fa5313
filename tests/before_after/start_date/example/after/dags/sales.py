import pendulum
from airflow import DAG

sales = DAG(
    "sales",
    start_date=pendulum.datetime(2025, 3, 8, tz="UTC"),
    schedule="@daily",
    catchup=False,
)
