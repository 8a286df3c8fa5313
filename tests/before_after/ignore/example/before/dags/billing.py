from airflow import DAG

from common.alerts import alert

DAG("billing", schedule=None, on_failure_callback=alert)
