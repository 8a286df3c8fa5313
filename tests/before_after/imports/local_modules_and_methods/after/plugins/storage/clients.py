import os

REGION = os.getenv("REGION", "eu-west-1")


def s3():
    import boto3

    return boto3.client("s3", region_name=REGION)
