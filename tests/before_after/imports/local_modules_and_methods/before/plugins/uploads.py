from airflow.models import BaseOperator
from botocore.exceptions import ClientError  # raised for a missing key too

from storage import clients


class UploadOperator(BaseOperator):
    def execute(self, context):
        try:
            return clients.s3().list_buckets()
        except ClientError:
            return []
