from dataclasses import dataclass
from typing import TYPE_CHECKING, Optional

from airflow import DAG
from airflow.decorators import task

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd


@dataclass
class Batch:
    rows: "Optional[pd.DataFrame]" = None


@task(multiple_outputs=True)
def split() -> "dict[str, np.ndarray]":
    import numpy as np

    return {"all": np.arange(3)}


@task(retries=2, multiple_outputs=False)
def frame(values: "np.ndarray") -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(values)


with DAG("shapes", schedule=None):
    frame(split()["all"])
