from typing import TYPE_CHECKING

from airflow import DAG
from airflow.operators.python import PythonOperator

if TYPE_CHECKING:
    import pandas as pd


def read_sales(path: str) -> "pd.DataFrame":
    """One row for each sale."""
    import pandas as pd

    return pd.read_csv(path)


def count_sales():
    return len(read_sales("/data/sales.csv"))


with DAG("sales", schedule=None):
    PythonOperator(task_id="count", python_callable=count_sales)
