from airflow import DAG
from airflow.decorators import task
from airflow.hooks.base import BaseHook
from airflow.models import Variable
from airflow.operators.bash import BashOperator

DATABASE = BaseHook.get_connection("warehouse-db")
CONFIG = Variable.get("config", deserialize_json=True)
LIMITS = CONFIG["limits"]
API = BaseHook.get_connection("api")
FLAGS = Variable.get("flags", deserialize_json=True)
FLAGS["dry_run"] = True


@task
def call(*arguments):
    return arguments


with DAG("warehouse", schedule=None):
    BashOperator(
        task_id="dump",
        bash_command=f'dump {DATABASE.host}:{DATABASE.port} --rows {LIMITS.get("rows", 10)} {FLAGS["dry_run"]}',
        env={"USER": DATABASE.login if DATABASE.login else "", "PASSWORD": DATABASE.password},
    )
    call(API.host, Variable.get("only", default_var=None))
