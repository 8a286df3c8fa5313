import json
from datetime import datetime

from airflow import DAG

START = datetime(2024, 1, 1)


def make_dag(name, **options):
    tags = ["daily"] if options["schedule"] == "@daily" else []
    return DAG(name, start_date=START, tags=tags, **options)


orders = make_dag("orders", schedule="@daily")
with open("stock.json") as file:
    stock = DAG("stock", start_date=START, **json.load(file))
