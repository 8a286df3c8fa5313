import functools

from acme.operators import JobOperator
from airflow import DAG
from airflow.decorators import task


def ignoring(code):
    def decorate(function):
        @functools.wraps(function)
        def wrapper():
            from botocore.exceptions import ClientError

            try:
                return function()
            except ClientError as error:
                return code in str(error)

        return wrapper

    return decorate


@task
@ignoring("404")
def fetch():
    return 1


def summarise():
    import pandas as pd

    return pd.DataFrame()


with DAG("scores"):
    fetch() >> JobOperator(task_id="summarise", job=summarise)
