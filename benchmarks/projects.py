"""Generated DAG projects: the same for every run, and with every slow pattern that is common in real ones."""

from pathlib import Path

_SETTINGS = """\
from airflow.models import Variable

BUCKET = Variable.get("bucket")
BATCH = int(Variable.get("batch", 100))
OWNER = "data"
"""

_HELPER = '''\
"""Steps of team {team}."""

import logging

import boto3
import pandas as pd

from common.settings import BATCH

log = logging.getLogger(__name__)


def read_table(path: str) -> pd.DataFrame:
    return pd.read_csv(path, nrows=BATCH)


def publish(path, key):
    frame = read_table(path)
    log.info("publishing %s rows", len(frame))
    boto3.client("s3").put_object(Bucket="team-{team}", Key=key, Body=frame.to_csv())
'''

_DAG = '''\
"""Pipeline {number}."""

from datetime import datetime, timedelta

{heavy_import}from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.sensors.external_task import ExternalTaskSensor

from common.settings import BUCKET, OWNER
from common.team_{team} import publish

default_args = {{"owner": OWNER, "retries": 2, "retry_delay": timedelta(minutes=5)}}
TABLES = ["orders", "customers", "payments"]


def summarise(rows, threshold=10):
    totals = {{}}
    for row in rows:
        if row["amount"] > threshold and row["state"] not in ("void", "draft"):
            totals[row["shop"]] = totals.get(row["shop"], 0) + row["amount"]
    return {summary}


def validate(**context):
    rows = context["ti"].xcom_pull(task_ids="extract") or []
    missing = [row["id"] for row in rows if not row.get("shop")]
    if missing:
        raise ValueError(f"{{len(missing)}} rows have no shop: {{missing[:5]}}")
    return summarise(rows)


with DAG("pipeline_{number}", default_args=default_args, start_date=datetime(2024, 1, 1), schedule="@daily"):
    wait = ExternalTaskSensor(
        task_id="wait",
        external_dag_id="upstream",{sensor_settings}
    )
    check = PythonOperator(task_id="validate", python_callable=validate)
    for table in TABLES:
        extract = BashOperator(
            task_id=f"extract_{{table}}",
            bash_command=f"extract {{table}} s3://{{BUCKET}}/{number}/{{table}}.csv",
        )
        load = PythonOperator(
            task_id=f"publish_{{table}}",
            python_callable=publish,
            op_kwargs={{"path": f"/data/{{table}}.csv", "key": table}},
        )
        wait >> extract >> check >> load
'''

FILES_PER_TEAM = 25


def write_project(root: Path, dag_files: int) -> Path:
    """Every file imports one config module. One in four has a heavy import, and one in five a sensor to fix."""
    common = root / "dags/common"
    common.mkdir(parents=True)
    (root / "requirements.txt").write_text("apache-airflow==2.11.2\n")
    (common / "__init__.py").write_text("")
    (common / "settings.py").write_text(_SETTINGS)
    for number in range(dag_files):
        team, is_heavy = number // FILES_PER_TEAM, number % 4 == 0
        (common / f"team_{team}.py").write_text(_HELPER.format(team=team))
        text = _DAG.format(
            number=number,
            team=team,
            heavy_import="import numpy as np\n" * is_heavy,
            summary="float(np.mean(list(totals.values())))" if is_heavy else "totals",
            sensor_settings='\n        mode="reschedule",\n        timeout=3600,' * (number % 5 > 0),
        )
        (root / f"dags/pipeline_{number}.py").write_text(text)
    return root / "dags"


def write_one_file(root: Path, changes: int) -> Path:
    """One DAG file in which every task needs a change."""
    (root / "dags").mkdir(parents=True)
    (root / "requirements.txt").write_text("apache-airflow==2.11.2\n")
    head = "import pandas as pd\nfrom airflow import DAG\nfrom airflow.models import Variable\n"
    head += "from airflow.operators.python import PythonOperator\n\ndag = DAG('one')\n"
    step = (
        '\nKEY_{0} = Variable.get("key_{0}")\n\n\ndef step_{0}(table):\n    return pd.read_csv(KEY_{0} + table)\n\n\n'
        'PythonOperator(task_id="t{0}", python_callable=step_{0}, op_args=[Variable.get("table_{0}")], dag=dag)\n'
    )
    (root / "dags/one.py").write_text(head + "".join(map(step.format, range(changes))))
    return root / "dags"


_SUBDAG = """

def build_{0}(parent, name):
    child = DAG(f"{{parent}}.{{name}}", default_args=ARGS)
    count = BashOperator(task_id="count", bash_command="echo {0}", dag=child)
    count >> BashOperator(task_id="show", bash_command="echo {{{{ ti.xcom_pull('count') }}}}", dag=child)
    return child


step_{0} = SubDagOperator(task_id="step_{0}", subdag=build_{0}("chain", "step_{0}"), dag=dag)
"""


def write_subdag_chain(root: Path, subdags: int) -> Path:
    """One DAG file of SubDAGs in a row, each with a factory of its own."""
    (root / "dags").mkdir(parents=True)
    (root / "requirements.txt").write_text("apache-airflow==2.11.2\n")
    head = "from airflow import DAG\nfrom airflow.operators.bash import BashOperator\n"
    head += "from airflow.operators.subdag import SubDagOperator\n\n"
    head += 'ARGS = {"owner": "data"}\ndag = DAG("chain", default_args=ARGS)\n'
    edges = "".join(f"step_{number} >> step_{number + 1}\n" for number in range(subdags - 1))
    (root / "dags/chain.py").write_text(head + "".join(map(_SUBDAG.format, range(subdags))) + edges)
    return root / "dags"
