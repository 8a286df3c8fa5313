from airflow import DAG
from airflow.operators.warehouse import LoadOperator

LoadOperator(task_id="load", dag=DAG("load", schedule_interval=None))
