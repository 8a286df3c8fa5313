import boto3
from airflow import DAG
from airflow.decorators import task

S3 = boto3.client("s3", region_name="eu-west-1")


@task
def store():
    S3.put_object(Bucket="archive", Key="done")


@task
def verify():
    S3.head_object(Bucket="archive", Key="done")


with DAG("archive", schedule=None):
    store() >> verify()
