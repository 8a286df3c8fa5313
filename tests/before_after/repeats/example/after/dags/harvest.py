from functools import cache

import yaml
from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator

SOURCES = __file__.replace("harvest.py", "sources.yaml")


@cache
def get_team():
    return Variable.get("team")


@cache
def get_sources():
    with open(SOURCES) as file:
        return yaml.safe_load(file)


def build(source):
    settings = get_sources()
    with DAG(f"harvest_{source}", schedule=None, default_args={"owner": get_team()}) as dag:
        BashOperator(task_id="get", bash_command=f"curl {settings[source]}")
    return dag


for source in ("maps", "books"):
    globals()[source] = build(source)
