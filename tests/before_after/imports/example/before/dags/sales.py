import pandas as pd
from airflow import DAG
from airflow.operators.python import PythonOperator


def read_sales(path: str) -> pd.DataFrame:
    """One row for each sale."""
    return pd.read_csv(path)


def count_sales():
    return len(read_sales("/data/sales.csv"))


with DAG("sales", schedule=None):
    PythonOperator(task_id="count", python_callable=count_sales)
