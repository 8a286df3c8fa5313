from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

BUCKET = "{{ var.value.bucket }}"
FOLDER = "{{ var.value.folder }}"
TARGET = f"s3://{BUCKET}/{FOLDER}"


def announce():
    folder = Variable.get("folder")
    bucket = Variable.get("bucket")
    target = f"s3://{bucket}/{folder}"
    PREFIX = Variable.get("prefix")
    tables = [f"{PREFIX}_{prefix}" for prefix in ("raw", "clean")]
    return target, tables


with DAG("export"):
    BashOperator(task_id="copy", bash_command=f"sync . {TARGET}")
    PythonOperator(task_id="announce", python_callable=announce)
