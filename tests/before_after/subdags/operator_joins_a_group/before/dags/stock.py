from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator
from airflow.utils.task_group import TaskGroup


def count(parent_id, name):
    child = DAG(f"{parent_id}.{name}", schedule=None)
    BashOperator(task_id="shelves", bash_command="count-shelves", dag=child)
    return child


dag = DAG("stock", schedule=None)
stores = TaskGroup("stores", dag=dag, prefix_group_id=False)
north = SubDagOperator(
    task_id="north",
    subdag=count("stock", "north"),
    doc_md="Counts the northern store.",
    task_group=stores,
    dag=dag,
)
stores >> BashOperator(task_id="order", bash_command="order", dag=dag)
