import boto3
from airflow import DAG
from airflow.operators.python import PythonOperator

from paging import pager


def connect():
    pager.critical("Using the fallback account")
    return boto3.client("s3")


CLIENT = connect()


def upload():
    CLIENT.put_object(Bucket="reports", Key="daily")


with DAG("report", schedule=None):
    PythonOperator(task_id="upload", python_callable=upload)
