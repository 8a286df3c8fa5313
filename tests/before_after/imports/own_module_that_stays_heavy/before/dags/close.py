from airflow import DAG
from airflow.decorators import task

from display import show
from frames import Ledger


@task
def close():
    return show(Ledger())


with DAG("close", schedule=None):
    close()
