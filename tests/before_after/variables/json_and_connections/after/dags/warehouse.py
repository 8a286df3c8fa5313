from airflow import DAG
from airflow.decorators import task
from airflow.hooks.base import BaseHook
from airflow.models import Variable
from airflow.operators.bash import BashOperator

API = BaseHook.get_connection("api")
FLAGS = Variable.get("flags", deserialize_json=True)
FLAGS["dry_run"] = True


@task
def call(*arguments):
    return arguments


with DAG("warehouse", schedule=None):
    BashOperator(
        task_id="dump",
        bash_command=f'dump {{{{ conn["warehouse-db"].host }}}}:{{{{ conn["warehouse-db"].port }}}} --rows {{{{ var.json.config["limits"].get("rows", 10) }}}} {FLAGS["dry_run"]}',
        env={"USER": "{{ conn['warehouse-db'].login or '' }}", "PASSWORD": "{{ conn['warehouse-db'].password }}"},
    )
    call(API.host, Variable.get("only", default_var=None))
