import pandas as pd
from airflow import DAG
from airflow.decorators import task

Frames = dict[str, pd.DataFrame]


@task
def load() -> "Frames":
    return {}


with DAG("rates"):
    load()
