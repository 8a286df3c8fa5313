from airflow import DAG
from airflow.operators.python import PythonOperator
from catalog import entry, load_catalog


def report(name):
    return entry(name)["owner"]


load_catalog.start_caching()
for name in load_catalog():
    with DAG(name, schedule=None, default_args={"owner": entry(name)["owner"]}) as dag:
        PythonOperator(task_id="report", python_callable=report, op_args=[name])
    globals()[name] = dag
load_catalog.stop_caching()
