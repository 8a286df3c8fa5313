import boto3
import botocore
from airflow import DAG
from airflow.decorators import task

import signals


@task
def fetch():
    try:
        return signals.peaks(boto3.client("s3"))
    except botocore.exceptions.ClientError:
        return None


with DAG("fetch", schedule=None):
    fetch()
