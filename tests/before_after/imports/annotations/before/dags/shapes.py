from dataclasses import dataclass
from typing import Optional

import numpy as np
import pandas as pd
from airflow import DAG
from airflow.decorators import task


@dataclass
class Batch:
    rows: Optional[pd.DataFrame] = None


@task
def split() -> dict[str, np.ndarray]:
    return {"all": np.arange(3)}


@task(retries=2)
def frame(values: "np.ndarray") -> pd.DataFrame:
    return pd.DataFrame(values)


with DAG("shapes", schedule=None):
    frame(split()["all"])
