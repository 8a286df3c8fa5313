from functools import cache

import boto3
from airflow import DAG
from airflow.operators.python import PythonOperator


@cache
def get_session():
    return boto3.Session()


def list_buckets():
    s3 = get_session().client("s3")
    return s3.list_buckets()


def scan():
    orders = get_session().resource("dynamodb").Table("orders")
    return orders.scan()


with DAG("upload"):
    PythonOperator(task_id="list", python_callable=list_buckets)
    PythonOperator(task_id="scan", python_callable=scan)
