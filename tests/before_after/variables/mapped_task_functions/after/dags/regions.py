from airflow import DAG
from airflow.decorators import task


@task
def copy(bucket, region):
    return bucket, region


with DAG("regions", schedule=None):
    copy.override(task_id="copy_all").partial(bucket="{{ var.value.bucket }}").expand(region=["{{ var.value.home }}", "us"])
