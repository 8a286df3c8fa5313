"""The commands that start Airflow. The proof and the timing themselves have their own tests."""

import json

import pytest

from cli.running import REPORT, dagfix
from project.trees import commit_all, lay_out, snapshot

# Only loading it shows that this DAG depends on what has been imported.
SENSITIVE = """\
import pandas as pd
from airflow import DAG
from airflow.operators.python import PythonOperator


def total():
    return int(pd.Series([1, 2]).sum())


with DAG("sensitive", schedule=None) as dag:
    PythonOperator(task_id="total", python_callable=total, retries=int(len(open(__file__).readline()) > 20))
"""


@pytest.mark.airflow
def test_apply_writes_what_is_proved_and_drops_the_rest(root, airflow2):
    lay_out(root, {"dags/sensitive.py": SENSITIVE})
    done = dagfix(root, "apply", "dags", "--airflow", airflow2, "--report", "out.json")
    report = json.loads((root / "out.json").read_text())
    files = {file["path"]: file for file in report["files"]}
    assert done.returncode == 1
    assert "Rejected by the proof" in done.stderr
    assert "Not accepted" not in done.stderr
    assert (root / "dags/sensitive.py").read_text() == SENSITIVE
    assert (root / "dags/report.py").read_text() != REPORT
    assert files["dags/report.py"]["proof"] == "same"
    assert report["total"].keys() >= {"before_s", "after_s", "floor_s"}


@pytest.mark.airflow
def test_measure(root, airflow2):
    before = snapshot(root)
    done = dagfix(root, "measure", "dags/wait.py", "--airflow", airflow2, "--iterations", "2", "--format", "json")
    (file,) = json.loads(done.stdout)["files"]
    assert (done.returncode, file["path"], file["verdict"], snapshot(root)) == (0, "dags/wait.py", "new", before)


@pytest.mark.airflow
def test_compare_with_a_revision_fails_on_a_difference(root, airflow2):
    commit_all(root)
    lay_out(root, {"dags/report.py": REPORT.replace('task_id="total"', 'task_id="total", retries=7')})
    done = dagfix(root, "compare", "HEAD", "dags", "--airflow", airflow2, "--no-measure")
    assert done.returncode == 1
    assert "report.total: retries" in done.stderr


def test_without_airflow_apply_still_rewrites_and_says_so(root):
    done = dagfix(root, "apply", "dags")
    assert done.returncode == 0
    assert "Nothing was proved or timed" in done.stderr
    assert "--airflow 2.11" in done.stderr
    assert (root / "dags/report.py").read_text() != REPORT
