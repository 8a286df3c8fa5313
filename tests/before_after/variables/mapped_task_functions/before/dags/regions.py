from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable


@task
def copy(bucket, region):
    return bucket, region


with DAG("regions", schedule=None):
    copy.override(task_id="copy_all").partial(bucket=Variable.get("bucket")).expand(region=[Variable.get("home"), "us"])
