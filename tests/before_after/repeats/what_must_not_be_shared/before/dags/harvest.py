import csv
import json

from airflow import DAG
from airflow.models import Variable
from airflow.operators.python import PythonOperator

ROWS = __file__.replace("harvest.py", "rows.csv")


def setting(key):
    return Variable.get(key, "none")


def rows():
    return csv.reader(open(ROWS))


def report():
    Variable.set("cursor", setting("region"))


for name in ("maps", "books"):
    options = json.loads(Variable.get("as_text", "{}"))
    changed = Variable.get("options", {}, deserialize_json=True)
    changed["name"] = name
    tags = [setting("region"), setting(name), Variable.get("cursor", "0"), *next(rows())]
    with DAG(name, schedule=None, tags=tags, params={**options, **changed}) as dag:
        PythonOperator(task_id="report", python_callable=report)
    globals()[name] = dag
