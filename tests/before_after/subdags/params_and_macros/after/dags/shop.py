from datetime import datetime

from airflow import DAG

from labels import labels, shout

START = datetime(2024, 1, 1)

with DAG(
    "shop",
    start_date=START,
    schedule=None,
    params={"shelf": "top"},
    user_defined_macros={"shout": shout},
) as dag:
    labels()
