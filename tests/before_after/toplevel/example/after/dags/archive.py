from functools import cache

from airflow import DAG
from airflow.decorators import task


@cache
def get_s3():
    import boto3

    return boto3.client("s3", region_name="eu-west-1")


@task
def store():
    get_s3().put_object(Bucket="archive", Key="done")


@task
def verify():
    get_s3().head_object(Bucket="archive", Key="done")


with DAG("archive", schedule=None):
    store() >> verify()
