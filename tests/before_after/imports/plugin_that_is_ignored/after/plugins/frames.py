def empty():
    import boto3
    import pandas

    return pandas.DataFrame(), boto3.client("s3")
