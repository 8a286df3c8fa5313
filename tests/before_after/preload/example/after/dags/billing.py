import airflow.providers.cncf.kubernetes.operators.pod  # noqa: F401 (the DAG processor then imports it only once)
from airflow import DAG

from pods import pod

with DAG("billing", schedule=None):
    pod("billing")
