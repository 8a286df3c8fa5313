from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator

from settings import BUCKET

REGION = Variable.get("region")  # TODO: pass it to the command

with DAG("upload", schedule=None):
    BashOperator(task_id="upload", bash_command=f"upload s3://{BUCKET}/today")
