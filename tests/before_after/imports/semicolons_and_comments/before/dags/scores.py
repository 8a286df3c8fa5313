import json; import numpy as np
import boto3; import pandas as pd
import math, scipy  # for the distances
from airflow import DAG
from airflow.operators.python import PythonOperator
from sklearn.metrics import (
    # Works for two classes only.
    f1_score,
    r2_score,  # may be negative
)


def score():
    return json, np, boto3, pd, math, scipy, f1_score


def fit():
    return r2_score


with DAG("scores"):
    PythonOperator(task_id="score", python_callable=score)
    PythonOperator(task_id="fit", python_callable=fit)
