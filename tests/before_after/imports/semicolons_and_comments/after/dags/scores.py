import json
import math  # for the distances
from airflow import DAG
from airflow.operators.python import PythonOperator


def score():
    import boto3
    import numpy as np
    import pandas as pd
    import scipy
    # Works for two classes only.
    from sklearn.metrics import f1_score

    return json, np, boto3, pd, math, scipy, f1_score


def fit():
    from sklearn.metrics import r2_score  # may be negative

    return r2_score


with DAG("scores"):
    PythonOperator(task_id="score", python_callable=score)
    PythonOperator(task_id="fit", python_callable=fit)
