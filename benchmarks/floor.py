"""How close `dagfix apply` brings a project whose cost is in its helpers to an empty DAG.

The times come from Airflow 2.11's own DagFileProcessorProcess, not from dagfix's probe.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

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
PROCESSOR = """
import json, sys, time
from airflow.dag_processing.processor import DagFileProcessorProcess
from airflow.models import Variable
from airflow.providers_manager import ProvidersManager

ProvidersManager().initialize_providers_configuration()  # as the scheduler's command does
folder, *keys = sys.argv[1:]
for key in keys:
    Variable.set(key, "value")

def parse(name):
    started = time.perf_counter()
    process = DagFileProcessorProcess(f"{folder}/{name}.py", False, None, folder, [])
    process.start()
    while not process.done:
        time.sleep(0.001)
    assert tuple(process.result[:2]) == (1, 0), process.result
    return time.perf_counter() - started

rounds = [{name: parse(name) for name in ("pipeline", "empty")} for _ in range(16)]
print(json.dumps(rounds[1:]))
"""


def ratio(python: Path, root: Path, home: Path) -> str:
    settings = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(root / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__FERNET_KEY": "",
        # Otherwise a DAG that was written moments ago is not serialised again.
        "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
    }
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true", **settings}
    subprocess.run([python, "-m", "airflow", "db", "migrate"], env=environment, check=True, capture_output=True)
    command = [python, "-c", PROCESSOR, root / "dags", *KEYS]
    output = subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout
    rounds = json.loads(output.splitlines()[-1])
    pipeline, empty = (statistics.median(found[name] for found in rounds) for name in ("pipeline", "empty"))
    return f"{pipeline:.3f} s, {pipeline / empty:.2f} times an empty DAG ({empty:.3f} s)"


def main() -> None:
    python = install("2.11", ("boto3", "numpy", "pandas"))
    with tempfile.TemporaryDirectory() as temporary:
        root, home = Path(temporary, "project"), Path(temporary, "home")
        for name, text in FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        print("before:", ratio(python, root, home))
        shutil.rmtree(home)
        options = ["--no-verify", "--no-measure", "--target-version", "2.11"]
        subprocess.run(
            [sys.executable, "-m", "dagfix", "apply", root / "dags", *options], check=True, capture_output=True
        )
        print("after: ", ratio(python, root, home))


if __name__ == "__main__":
    main()
