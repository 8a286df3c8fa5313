import yaml
from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator

SOURCES = __file__.replace("harvest.py", "sources.yaml")


def build(source):
    with open(SOURCES) as file:
        settings = yaml.safe_load(file)
    with DAG(f"harvest_{source}", schedule=None, default_args={"owner": Variable.get("team")}) as dag:
        BashOperator(task_id="get", bash_command=f"curl {settings[source]}")
    return dag


for source in ("maps", "books"):
    globals()[source] = build(source)
