import numpy as np
from airflow import DAG
from airflow.decorators import task


@task
def score():
    return np.ones(2)


with DAG("scores"):
    task = score()
