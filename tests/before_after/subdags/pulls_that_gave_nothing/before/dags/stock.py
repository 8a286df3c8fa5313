from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.subdag import SubDagOperator

# Each side sees only its own `open` and `count`, so the group has to keep its prefix.
REPORT = "echo {{ ti.xcom_pull('open') }} {{ ti.xcom_pull('count') }}"

with DAG("stock.north", schedule=None) as north:
    count = BashOperator(task_id="count", bash_command="count-shelves")
    count >> BashOperator(task_id="report_north", bash_command=REPORT)

with DAG("stock", schedule=None):
    opened = BashOperator(task_id="open", bash_command="open-stores")
    opened >> SubDagOperator(task_id="north", subdag=north)
    opened >> BashOperator(task_id="report", bash_command=REPORT)
