from airflow import DAG
from airflow.decorators import task

from lib import store
from lib.store import archive as cold_store


@task
def sync():
    return cold_store.bucket, store.REGIONS, store.apiHook.run("/ping")


with DAG("sync", schedule=None):
    sync()
