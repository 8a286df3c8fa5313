"""Reads and writes the day's orders."""

import boto3
import pandas as pd

from common.settings import BATCH_SIZE

S3 = boto3.client("s3", region_name="eu-west-1")


def read_orders(bucket: str, day: str) -> pd.DataFrame:
    body = S3.get_object(Bucket=bucket, Key=f"orders/{day}.csv")["Body"]
    return pd.read_csv(body, nrows=BATCH_SIZE)


def total_by_shop(bucket, ds):
    totals = read_orders(bucket, ds).groupby("shop")["amount"].sum()
    S3.put_object(Bucket=bucket, Key=f"totals/{ds}.csv", Body=totals.to_csv())
