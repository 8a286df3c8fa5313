import airflow.providers.ssh.hooks.ssh  # noqa: F401 (the DAG processor then imports it only once)
from airflow import DAG
from airflow.providers.ssh.hooks import ssh

dag = DAG("tunnel", schedule=None, tags=[ssh.SSHHook.conn_type])
