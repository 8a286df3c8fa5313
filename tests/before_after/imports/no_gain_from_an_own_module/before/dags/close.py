from airflow import DAG
from airflow.decorators import task

from frames import TABLE
from totals import total


@task(task_id=TABLE)
def close():
    return total()


with DAG("close", schedule=None):
    close()
