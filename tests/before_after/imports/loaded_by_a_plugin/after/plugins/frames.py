import pandas


def empty():
    import boto3

    return pandas.DataFrame(), boto3.client("s3")
