from airflow.contrib.hooks.aws_hook import AwsHook


class StorageHook(AwsHook):
    pass
