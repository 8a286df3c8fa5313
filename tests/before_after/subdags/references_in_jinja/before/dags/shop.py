from datetime import datetime

from airflow import DAG
from airflow.models.baseoperator import chain
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.operators.subdag import SubDagOperator

START = datetime(2024, 1, 1)
DAG_ID = "shop"


def whose(**context):
    return context["dag"].parent_dag.dag_id


def prices(parent, name):
    with DAG(f"{parent}.{name}", start_date=START, schedule=None) as child:
        fetch = BashOperator(
            task_id="fetch",
            bash_command="echo {{ ti.xcom_pull(dag_id=dag.parent_dag.dag_id, task_ids='rate') }}",
        )
        fetch >> BashOperator(task_id="label", bash_command="scripts/label.sh")
        fetch >> PythonOperator(task_id="whose", python_callable=whose)
        fetch >> BashOperator(task_id="root", bash_command="echo {{ dag.dag_id.split('.')[0] }}")
        fetch >> BashOperator(task_id="manual", bash_command="echo {{ dag_run.external_trigger }}")
    return child


with DAG(DAG_ID, start_date=START, schedule=None) as dag:
    chain(
        BashOperator(task_id="rate", bash_command="echo 7"),
        SubDagOperator(task_id="prices", subdag=prices(DAG_ID, "prices")),
        BashOperator(
            task_id="show",
            bash_command=f"echo {{{{ ti.xcom_pull(dag_id='{DAG_ID}.prices', task_ids='label') }}}}",
        ),
        BashOperator(
            task_id="file",
            bash_command="echo {{ ti.xcom_pull(['fetch', \"root\"], dag.dag_id ~ '.prices') | sort | join }}",
        ),
    )
