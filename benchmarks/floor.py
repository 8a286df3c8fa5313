"""How close `dagfix apply` brings a project whose cost is in its helpers to an empty DAG.

The CPU times come from Airflow 2.11's own DagFileProcessorProcess, not from dagfix's probe.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from processors import deployed

from dagfix.evidence.environment.install import install

KEYS = [f"setting_{number}" for number in range(30)]
FILES = {
    "dags/empty.py": "from airflow import DAG\n\ndag = DAG('empty', schedule=None)\n",
    "dags/lib/__init__.py": "",
    "dags/lib/config.py": "from airflow.models import Variable\n\n"
    + "".join(f'{key.upper()} = Variable.get("{key}")\n' for key in KEYS),
    "dags/lib/steps.py": f"""\
import boto3
import pandas as pd

from lib import config

S3 = boto3.client("s3", region_name="eu-west-1")


def extract() -> pd.DataFrame:
    return pd.read_csv(S3.get_object(Bucket=config.SETTING_1, Key="rows.csv")["Body"])


def load():
    S3.put_object(Bucket=config.SETTING_2, Body=extract().to_csv(), Metadata={{
        {", ".join(f'"{key}": config.{key.upper()}' for key in KEYS[3:])}
    }})
""",
    "dags/lib/queries.py": """\
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator


class WarehouseOperator(SQLExecuteQueryOperator):
    ui_color = "#88aaff"
""",
    "dags/pipeline.py": """\
from airflow import DAG
from airflow.operators.python import PythonOperator

from lib.config import SETTING_0
from lib.queries import WarehouseOperator
from lib.steps import load

with DAG("pipeline", schedule=None):
    query = WarehouseOperator(task_id="query", sql=f"select * from {SETTING_0}.rows")
    query >> PythonOperator(task_id="load", python_callable=load)
""",
}


def ratio(python: Path, root: Path) -> str:
    with deployed(python, root, KEYS) as deployment:
        seconds = deployment.file_processor()
    pipeline, empty = seconds["pipeline.py"], seconds["empty.py"]
    return f"{pipeline:.3f} s, {pipeline / empty:.2f} times an empty DAG ({empty:.3f} s)"


def main() -> None:
    python = install("2.11", ("boto3", "numpy", "pandas"))
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary, "project")
        for name, text in FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        print("before:", ratio(python, root))
        options = ["--no-verify", "--no-measure", "--target-version", "2.11"]
        subprocess.run(
            [sys.executable, "-m", "dagfix", "apply", root / "dags", *options], check=True, capture_output=True
        )
        print("after: ", ratio(python, root))


if __name__ == "__main__":
    main()
