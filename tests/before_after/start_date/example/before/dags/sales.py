from airflow import DAG
from airflow.utils.dates import days_ago

sales = DAG("sales", start_date=days_ago(2), schedule="@daily", catchup=False)
