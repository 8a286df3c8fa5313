from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from airflow.operators.bash import BashOperator

BUCKET = Variable.get("bucket")
KEEP_DAYS = int(Variable.get("keep_days", default_var=30))


@task
def expire():
    print(f"Removing exports older than {KEEP_DAYS} days")


with DAG("export", schedule=None):
    BashOperator(task_id="export", bash_command=f"export_to s3://{BUCKET}") >> expire()
