from datetime import datetime

from airflow import DAG

sales = DAG("sales", start_date=datetime(2024, 1, 1), schedule="@daily", catchup=True)
