from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import as_one_task

ARGS = {"owner": "shop", "start_date": datetime(2024, 1, 1)}


def section(parent, name, build):
    with TaskGroup(name, dag=parent) as child:
        build(parent)
    return as_one_task(child)


def shelves(dag):
    BashOperator(task_id="count", bash_command="echo 4", dag=dag)


def floor(parent_dag):
    with TaskGroup("floor", dag=parent_dag, default_args=ARGS) as group:
        total = BashOperator(
            task_id="total",
            bash_command="echo {{ ti.xcom_pull(dag_id='shop', task_ids='floor.shelves.count') }}",
            dag=parent_dag,
        )
        section(parent_dag, "shelves", shelves) >> total
    return group


dag = DAG("shop", default_args=ARGS, schedule=None)
floor(dag)
