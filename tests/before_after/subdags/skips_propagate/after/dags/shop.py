from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import join_leaves, watch_leaves

START = datetime(2024, 1, 1)


def deliveries(name):
    with TaskGroup(name) as child:
        BashOperator(task_id="milk", bash_command="echo milk")
        BashOperator(task_id="eggs", bash_command="echo eggs")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    stock = join_leaves(deliveries("stock"))
    stock >> BashOperator(task_id="shelve", bash_command="echo shelve")
    watch_leaves(deliveries("kitchen")) >> BashOperator(
        task_id="bake",
        bash_command="echo bake",
    )
