import boto3
import numpy as np
import pandas as pd
import pandas.io.sql
import pyarrow  # pylint: disable=unused-import
import statsmodels.formula.api as smf
from airflow import DAG
from airflow.operators.python import PythonOperator

from vendored import forecast

try:
    from boosting import fit
except ImportError:
    fit = None


def score(rows):
    model = fit() if fit else smf.ols("price ~ np.log(area)", rows)
    return model, pd.io.sql, boto3.client("s3")


with DAG("scores"):
    PythonOperator(task_id="score", python_callable=score)
    PythonOperator(task_id="forecast", python_callable=forecast)
