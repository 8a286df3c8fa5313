from airflow import DAG

from pods import pod

with DAG("billing", schedule=None):
    pod("billing")
