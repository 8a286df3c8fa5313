from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.utils.task_group import TaskGroup

from task_group_helpers import as_one_task

START = datetime(2024, 1, 1)


def alert(context):
    print(context["dag"].dag_id, context["ti"].task_id)


def read(ti):
    return ti.xcom_pull(dag_id=ti.dag_id, task_ids="ledger.write")


def ledger(name):
    args = {"on_failure_callback": alert}
    with TaskGroup(name, default_args=args) as child:
        write = BashOperator(task_id="write", bash_command="echo 1")
        write >> PythonOperator(task_id="read", python_callable=read)
        write >> BashOperator(task_id="copy", bash_command=f"echo {{{{ ti.xcom_pull('{write.task_id}') }}}}")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    books = as_one_task(ledger("ledger"))
    ExternalTaskSensor(task_id="booked", external_dag_id=dag.dag_id, external_task_id=f"{books.group_id}.group_done", poke_interval=1) << books
