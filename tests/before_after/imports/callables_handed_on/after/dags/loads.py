from functools import partial

from airflow import DAG
from airflow.operators.python import PythonOperator


def load_csv():
    import pandas as pd

    return pd.read_csv("/data/a.csv")


def scale(factor):
    import numpy as np

    return np.ones(2) * factor


def alert(channel):
    def send(context):
        import boto3

        boto3.client("sns").publish(TopicArn=channel)

    return send


def make_task(name, work):
    return PythonOperator(task_id=name, python_callable=work)


STEPS = {"load": load_csv, "scale": partial(scale, 2)}

with DAG("loads", schedule=None, default_args={"on_failure_callback": alert("ops")}):
    for name, step in STEPS.items():
        make_task(name, step)
