from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.operators.subdag import SubDagOperator
from airflow.sensors.external_task import ExternalTaskSensor

START = datetime(2024, 1, 1)


def alert(context):
    print(context["dag"].parent_dag.dag_id, context["ti"].task_id)


def read(ti):
    return ti.xcom_pull(dag_id=ti.dag_id, task_ids="write")


def ledger(parent, name):
    args = {"on_failure_callback": alert}
    with DAG(f"{parent}.{name}", default_args=args, start_date=START, schedule=None) as child:
        write = BashOperator(task_id="write", bash_command="echo 1")
        write >> PythonOperator(task_id="read", python_callable=read)
        write >> BashOperator(task_id="copy", bash_command=f"echo {{{{ ti.xcom_pull('{write.task_id}') }}}}")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    books = SubDagOperator(task_id="ledger", subdag=ledger("shop", "ledger"))
    ExternalTaskSensor(task_id="booked", external_dag_id=dag.dag_id, external_task_id=books.task_id, poke_interval=1) << books
