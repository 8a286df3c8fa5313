from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator

BUCKET = Variable.get("bucket")
FOLDER = Variable.get("folder")
TARGET = f"s3://{BUCKET}/{FOLDER}"
PREFIX = Variable.get("prefix")
TABLES = [f"{PREFIX}_{prefix}" for prefix in ("raw", "clean")]


def announce():
    return TARGET, TABLES


with DAG("export"):
    BashOperator(task_id="copy", bash_command=f"sync . {TARGET}")
    PythonOperator(task_id="announce", python_callable=announce)
