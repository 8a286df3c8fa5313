from airflow.decorators import task
from airflow.utils.dates import days_ago


@task
def purge(dag_run):
    return dag_run.conf.get("before", days_ago(30, hour=6).isoformat())
