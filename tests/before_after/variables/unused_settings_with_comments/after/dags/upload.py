from airflow import DAG
from airflow.operators.bash import BashOperator

from settings import BUCKET

# TODO: pass it to the command

with DAG("upload", schedule=None):
    BashOperator(task_id="upload", bash_command=f"upload s3://{BUCKET}/today")
