from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

from task_group_helpers import as_one_task


def count(parent_dag, name):
    child = TaskGroup(name, dag=parent_dag)
    BashOperator(
        task_id="shelves",
        bash_command="count-shelves",
        dag=parent_dag,
        task_group=child,
    )
    return child


dag = DAG("stock", schedule=None)
stores = TaskGroup("stores", dag=dag, prefix_group_id=False)
with stores:
    north = as_one_task(count(dag, "north"))
stores >> BashOperator(task_id="order", bash_command="order", dag=dag)
