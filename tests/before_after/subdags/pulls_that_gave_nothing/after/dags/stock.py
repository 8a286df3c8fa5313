from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.task_group import TaskGroup

# Each side sees only its own `open` and `count`, so the group has to keep its prefix.
REPORT = "echo {{ ti.xcom_pull(task.task_group.child_id('open')) }} {{ ti.xcom_pull(task.task_group.child_id('count')) }}"

with DAG("stock", schedule=None):
    opened = BashOperator(task_id="open", bash_command="open-stores")
    with TaskGroup("north") as north:
        count = BashOperator(task_id="count", bash_command="count-shelves")
        count >> BashOperator(task_id="report_north", bash_command=REPORT)
    opened >> north
    opened >> BashOperator(task_id="report", bash_command=REPORT)
