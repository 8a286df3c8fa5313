from airflow import DAG
from airflow.decorators import task

from lib import store
from lib.store import get_archive as get_cold_store


@task
def sync():
    return (
        get_cold_store().bucket,
        store.get_regions(),
        store.get_api_hook().run("/ping"),
    )


with DAG("sync", schedule=None):
    sync()
