from airflow import DAG

from uploads import UploadOperator

with DAG("upload", schedule=None):
    UploadOperator(task_id="upload")
