import boto3
import pandas


def empty():
    return pandas.DataFrame(), boto3.client("s3")
