import os

import boto3
import pandas as pd
import requests
from airflow import DAG
from airflow.operators.python import PythonOperator


def add_total(rows):
    rows.append(sum(rows))


class Store:
    opened = []

    def __init__(self):
        self.opened.append(self)
        self.client = boto3.client("s3")


handle = open("/data/rates.csv")
RATES = pd.read_csv(handle)
handle.close()

ROWS = [1, 2]
PARTS = pd.DataFrame(ROWS)
add_total(ROWS)

QUEUES = boto3.client("sqs")
os.environ.update(AWS_DEFAULT_REGION="us-east-1")

download = "/tmp/fees.csv"
FEES = pd.read_csv(download)
os.remove(download)

STORE = Store()
HEARTBEAT = requests.get("https://example.com/parsed")


def report():
    return RATES, PARTS, FEES, QUEUES, STORE


with DAG("rates"):
    PythonOperator(task_id="report", python_callable=report)
