import json
from pathlib import Path

import boto3
from airflow.providers.http.hooks.http import HttpHook

with open(Path(__file__).with_name("regions.json")) as file:
    # One entry for each country.
    REGIONS = json.load(file)


class Store:
    def __init__(self, bucket):
        self.bucket = bucket
        self.client = boto3.client("s3", region_name="eu-west-1")


archive: Store = Store(
    "archive",  # not the staging bucket
)
apiHook = HttpHook(http_conn_id="api")
