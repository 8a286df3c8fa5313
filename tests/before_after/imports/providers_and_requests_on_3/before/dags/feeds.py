import requests
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.operators.s3 import S3ListOperator


def fetch():
    return S3Hook().load_string(requests.get("https://example.com").text, "feed")


def list_feeds():
    return S3ListOperator(task_id="list", bucket="feeds")
