from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

ARGS = {"owner": "shop", "start_date": datetime(2024, 1, 1)}


def section(parent, name, build):
    child = DAG(f"{parent.dag_id}.{name}", default_args=parent.default_args, schedule=None)
    build(child)
    return SubDagOperator(task_id=name, subdag=child, dag=parent)


def shelves(dag):
    BashOperator(task_id="count", bash_command="echo 4", dag=dag)


def floor(parent_id):
    dag = DAG(f"{parent_id}.floor", default_args=ARGS, schedule=None)
    total = BashOperator(
        task_id="total",
        bash_command="echo {{ ti.xcom_pull(dag_id='shop.floor.shelves', task_ids='count') }}",
        dag=dag,
    )
    section(dag, "shelves", shelves) >> total
    return dag


dag = DAG("shop", default_args=ARGS, schedule=None)
SubDagOperator(task_id="floor", subdag=floor("shop"), dag=dag)
