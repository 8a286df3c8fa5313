from airflow import DAG
from airflow.providers.ssh.hooks import ssh

dag = DAG("tunnel", schedule=None, tags=[ssh.SSHHook.conn_type])
