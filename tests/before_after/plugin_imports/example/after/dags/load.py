from airflow import DAG

from warehouse_plugin import LoadOperator

LoadOperator(task_id="load", dag=DAG("load", schedule_interval=None))
