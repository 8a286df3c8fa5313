import os, boto3

REGION = os.getenv("REGION", "eu-west-1")


def s3(): return boto3.client("s3", region_name=REGION)
