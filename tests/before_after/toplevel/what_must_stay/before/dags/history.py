from concurrent.futures import ThreadPoolExecutor

import boto3
import pandas as pd
from airflow import DAG
from airflow.decorators import task

PATH = "/data/history.csv"
OLD = pd.read_csv(PATH)
SQS = boto3.client("sqs")


def send(row):
    return SQS.send_message(MessageBody=row)


@task
def replace():
    pd.DataFrame().to_csv(PATH)
    return list(ThreadPoolExecutor().map(send, OLD))


with DAG("history", schedule=None):
    replace()


@task
def count():
    return len(OLD)
