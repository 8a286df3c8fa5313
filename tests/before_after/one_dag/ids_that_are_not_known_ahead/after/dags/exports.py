from airflow import DAG
from airflow.utils.dag_parsing_context import get_parsing_context

TABLES = ["orders", "users", "items", "stores", "refunds"]


def build(dag_id):
    dag_id = "export_" + dag_id
    return DAG(dag_id, schedule=None)


for table in TABLES:
    globals()[table] = build(table)

for table in ("few", "tables"):
    globals()[table] = DAG(f"few_{table}", schedule=None)

for table in TABLES:
    dag_id = f"copy_{table}"
    if get_parsing_context().dag_id not in (None, dag_id):
        continue
    globals()[dag_id] = DAG(dag_id, schedule=None)
