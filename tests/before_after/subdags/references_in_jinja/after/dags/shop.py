from datetime import datetime

from airflow import DAG
from airflow.models.baseoperator import chain
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import as_one_task

START = datetime(2024, 1, 1)
DAG_ID = "shop"


def whose(**context):
    return context["dag"].dag_id


def prices(name):
    with TaskGroup(name) as child:
        fetch = BashOperator(
            task_id="fetch",
            bash_command="echo {{ ti.xcom_pull(dag_id=dag.dag_id, task_ids='rate') }}",
        )
        fetch >> BashOperator(task_id="label", bash_command="scripts/label.sh")
        fetch >> PythonOperator(task_id="whose", python_callable=whose)
        fetch >> BashOperator(task_id="root", bash_command="echo {{ dag.dag_id.split('.')[0] }}")
        # `true` was dag_run.external_trigger, which always held in a SubDAG.
        fetch >> BashOperator(task_id="manual", bash_command="echo {{ true }}")
    return child


with DAG(DAG_ID, start_date=START, schedule=None) as dag:
    chain(
        BashOperator(task_id="rate", bash_command="echo 7"),
        as_one_task(prices("prices")),
        BashOperator(
            task_id="show",
            bash_command=f"echo {{{{ ti.xcom_pull(dag_id='{DAG_ID}', task_ids='prices.label') }}}}",
        ),
        BashOperator(
            task_id="file",
            bash_command="echo {{ ti.xcom_pull(['prices.fetch', \"prices.root\"], dag.dag_id) | sort | join }}",
        ),
    )
