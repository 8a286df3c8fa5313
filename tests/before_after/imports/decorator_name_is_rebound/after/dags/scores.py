from airflow import DAG
from airflow.decorators import task


@task
def score():
    import numpy as np

    return np.ones(2)


with DAG("scores"):
    task = score()
