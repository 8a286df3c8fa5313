from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator


class Settings:
    BUCKET = "{{ var.value.bucket }}"
    PREFIX = f"s3://{BUCKET}/raw"


default_args = {
    "env": {"STAGE": "{{ var.value.stage }}"},
    "owner": Variable.get("owner"),
}

with DAG("all_render", schedule=None, default_args=default_args):
    BashOperator(task_id="list", bash_command=f"ls {Settings.PREFIX}") >> EmptyOperator(task_id="done")
