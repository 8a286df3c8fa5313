import boto3
import kubernetes
import numpy
import pandas
from airflow import DAG
from airflow.operators.python import PythonOperator
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator

EMPTY = pandas.DataFrame()


def inspect():
    return kubernetes.client.CoreV1Api(), numpy.ones(1), boto3.client("s3")


with DAG("pods", schedule=None):
    PythonOperator(task_id="inspect", python_callable=inspect, op_args=[EMPTY])
    KubernetesPodOperator(task_id="run", image="busybox")
