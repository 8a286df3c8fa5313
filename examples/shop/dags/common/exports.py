from airflow import DAG
from airflow.operators.bash import BashOperator


def export_tables(parent_id, child_id, tables, default_args):
    child = DAG(f"{parent_id}.{child_id}", default_args=default_args, schedule="@daily")
    for table in tables:
        BashOperator(task_id=table, bash_command=f"export_table {table}", dag=child)
    return child
