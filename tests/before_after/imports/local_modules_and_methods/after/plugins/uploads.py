from airflow.models import BaseOperator

from storage import clients


class UploadOperator(BaseOperator):
    def execute(self, context):
        from botocore.exceptions import ClientError  # raised for a missing key too

        try:
            return clients.s3().list_buckets()
        except ClientError:
            return []
