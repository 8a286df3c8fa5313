import os
from datetime import datetime

import boto3
import requests
from airflow import DAG
from airflow.decorators import task
from airflow.operators.empty import EmptyOperator

SEEN = []


def connect():
    SEEN.append("s3")
    return boto3.client("s3")


TABLES = os.listdir("/data")
CLIENT = connect()
TOKEN = requests.post("https://example.com/login").json()
requests.get("https://example.com/parsed")
default_args = {"start_date": datetime.now()}


@task
def load():
    return CLIENT, TOKEN, SEEN


with DAG("stay", schedule=None, default_args=default_args):
    [EmptyOperator(task_id=table) for table in TABLES] >> load()
