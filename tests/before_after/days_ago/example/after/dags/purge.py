import pendulum
from airflow.decorators import task


@task
def purge(dag_run):
    return dag_run.conf.get(
        "before",
        pendulum.today("UTC").set(hour=6).subtract(days=30).isoformat(),
    )
