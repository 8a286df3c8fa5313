import os

from airflow import DAG
from airflow.decorators import task

NAMES = os.listdir(".")


@task
def enter():
    os.chdir("/data")
    return NAMES


with DAG("folder", schedule=None):
    enter()


@task
def count():
    return len(NAMES)
