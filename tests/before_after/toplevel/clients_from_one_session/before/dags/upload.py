import boto3
from airflow import DAG
from airflow.operators.python import PythonOperator

SESSION = boto3.Session()
S3 = SESSION.client("s3")
ORDERS = SESSION.resource("dynamodb").Table("orders")


def list_buckets():
    return S3.list_buckets()


def scan():
    return ORDERS.scan()


with DAG("upload"):
    PythonOperator(task_id="list", python_callable=list_buckets)
    PythonOperator(task_id="scan", python_callable=scan)
