from typing import TYPE_CHECKING

import pyarrow as pa
import polars as pl
from airflow import DAG
from airflow.decorators import task

if TYPE_CHECKING:
    import numpy as np

Tables = dict[str, "pl.DataFrame"]


@task(multiple_outputs=True)
def split() -> "dict[str, list[int] | np.ndarray]":
    import numpy as np

    return {"ones": np.ones(2)}


@task(multiple_outputs=False)
def mean() -> "np.float32":
    import numpy as np

    return np.float32(1)


def frames() -> dict[str, pa.Table]:
    return {"empty": pa.table({})}


@task
def tables() -> Tables:
    return {"empty": pl.DataFrame()}


with DAG("scores"):
    split() >> mean() >> task(frames)() >> tables()
