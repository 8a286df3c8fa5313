from airflow.providers.google.cloud.hooks.gcs import GCSHook
from airflow.sdk import DAG, task

import feeds


@task
def copy():
    return GCSHook().upload("feeds", feeds.fetch())


with DAG("feed"):
    feeds.list_feeds() >> copy()
