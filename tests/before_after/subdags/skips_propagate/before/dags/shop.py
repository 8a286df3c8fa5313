from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SkippedStatePropagationOptions, SubDagOperator

START = datetime(2024, 1, 1)


def deliveries(parent, name):
    with DAG(f"{parent}.{name}", start_date=START, schedule=None) as child:
        BashOperator(task_id="milk", bash_command="echo milk")
        BashOperator(task_id="eggs", bash_command="echo eggs")
    return child


with DAG("shop", start_date=START, schedule=None) as dag:
    every = SkippedStatePropagationOptions.ALL_LEAVES
    stock = SubDagOperator(task_id="stock", subdag=deliveries("shop", "stock"), propagate_skipped_state=every)
    stock >> BashOperator(task_id="shelve", bash_command="echo shelve")
    SubDagOperator(
        task_id="kitchen",
        subdag=deliveries("shop", "kitchen"),
        propagate_skipped_state=SkippedStatePropagationOptions.ANY_LEAF,
    ) >> BashOperator(task_id="bake", bash_command="echo bake")
