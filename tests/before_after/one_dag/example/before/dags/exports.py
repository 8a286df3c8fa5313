from airflow import DAG
from airflow.operators.bash import BashOperator


def build(table):
    with DAG(f"export_{table}", schedule=None) as dag:
        BashOperator(task_id="export", bash_command=f"export {table}")
    return dag


for name in ("orders", "users", "items", "stores", "refunds"):
    globals()[name] = build(name)
