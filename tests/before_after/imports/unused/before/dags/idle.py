import boto3
import pandas_gbq
import seaborn  # noqa: F401
from airflow import DAG

DAG("idle", schedule=None)
