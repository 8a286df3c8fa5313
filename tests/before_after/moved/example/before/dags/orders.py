from airflow import DAG
from airflow.operators.dummy_operator import DummyOperator
from airflow.operators.postgres_operator import PostgresOperator

with DAG("orders", schedule=None):
    start = DummyOperator(task_id="start")
    start >> PostgresOperator(task_id="load", sql="load.sql", postgres_conn_id="shop")
    start >> PostgresOperator(task_id="tidy", sql="tidy.sql")
