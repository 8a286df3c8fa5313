from airflow import DAG
from airflow.operators.bash import BashOperator


def load_table(parent_id, name, args, schedule):
    with DAG(f"{parent_id}.{name}", default_args=args, schedule=schedule) as dag:
        copy = BashOperator(task_id="copy", bash_command="echo copy")
        copy >> BashOperator(task_id="index", bash_command="echo index")
    return dag
