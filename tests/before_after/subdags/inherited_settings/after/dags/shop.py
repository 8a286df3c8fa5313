from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import add_retries, as_one_task

START = datetime(2024, 1, 1)


def audit(parent_dag, name, args=None):
    with parent_dag, TaskGroup(
        name,
        default_args={
            "owner": "airflow",
            "retries": 0,
            "depends_on_past": False,
            "pool": None,
            "env": None,
            **(args or {}),
        },
    ) as child:
        BashOperator(task_id="read", bash_command="echo mode $MODE")
    return child


defaults = {"owner": "shop", "retries": 2, "depends_on_past": True, "pool": "default_pool", "env": {"MODE": "x"}}

dag = DAG("shop", default_args=defaults, start_date=START, schedule=None)
books = add_retries(audit(dag, "books"), retries=dag.default_args["retries"])
as_one_task(books, depends_on_past=True)
