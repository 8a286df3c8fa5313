import json
from functools import cache
from pathlib import Path

from airflow.providers.http.hooks.http import HttpHook


@cache
def get_regions():
    with open(Path(__file__).with_name("regions.json")) as file:
        # One entry for each country.
        return json.load(file)


class Store:
    def __init__(self, bucket):
        import boto3

        self.bucket = bucket
        self.client = boto3.client("s3", region_name="eu-west-1")


@cache
def get_archive() -> Store:
    return Store(
        "archive",  # not the staging bucket
    )


@cache
def get_api_hook():
    return HttpHook(http_conn_id="api")
