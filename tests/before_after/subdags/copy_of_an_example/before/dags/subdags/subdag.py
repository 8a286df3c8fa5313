from airflow import DAG
from airflow.operators.empty import EmptyOperator


def subdag(parent, name, args):
    child = DAG(f"{parent}.{name}", default_args=args, schedule=None)
    EmptyOperator(task_id="only", dag=child)
    return child
