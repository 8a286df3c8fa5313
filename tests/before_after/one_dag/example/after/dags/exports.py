from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.utils.dag_parsing_context import get_parsing_context


def build(table):
    with DAG(f"export_{table}", schedule=None) as dag:
        BashOperator(task_id="export", bash_command=f"export {table}")
    return dag


for name in ("orders", "users", "items", "stores", "refunds"):
    if get_parsing_context().dag_id not in (None, f"export_{name}"):
        continue
    globals()[name] = build(name)
