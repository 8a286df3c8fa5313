import numpy as np
import pyarrow as pa
import polars as pl
from airflow import DAG
from airflow.decorators import task

Tables = dict[str, "pl.DataFrame"]


@task
def split() -> dict[str, list[int] | np.ndarray]:
    return {"ones": np.ones(2)}


@task
def mean() -> np.float32:
    return np.float32(1)


def frames() -> dict[str, pa.Table]:
    return {"empty": pa.table({})}


@task
def tables() -> Tables:
    return {"empty": pl.DataFrame()}


with DAG("scores"):
    split() >> mean() >> task(frames)() >> tables()
