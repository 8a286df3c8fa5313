from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

with DAG("orders", schedule=None):
    start = EmptyOperator(task_id="start")
    start >> SQLExecuteQueryOperator(task_id="load", sql="load.sql", conn_id="shop")
    start >> SQLExecuteQueryOperator(
        task_id="tidy",
        sql="tidy.sql",
        conn_id="postgres_default",
    )
