from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from airflow.operators.bash import BashOperator

BUCKET = "{{ var.value.bucket }}"


@task
def expire():
    keep_days = int(Variable.get("keep_days", default_var=30))
    print(f"Removing exports older than {keep_days} days")


with DAG("export", schedule=None):
    BashOperator(task_id="export", bash_command=f"export_to s3://{BUCKET}") >> expire()
