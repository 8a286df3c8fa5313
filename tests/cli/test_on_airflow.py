"""The commands that start Airflow. The proof and the timing themselves have their own tests."""

import json
import select
import socket

import pytest

from cli.running import REPORT, WAIT, dagfix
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
def test_measure_with_the_network_allowed(root, airflow2):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        lay_out(root, {"dags/wait.py": f"{WAIT}import socket\nsocket.create_connection({listener.getsockname()!r})\n"})
        before = snapshot(root)
        options = ("--allow-network", "--iterations", "1", "--format", "json")
        done = dagfix(root, "measure", "dags/wait.py", "--airflow", airflow2, *options)
        assert select.select([listener], [], [], 0)[0]
    (file,) = json.loads(done.stdout)["files"]
    assert (done.returncode, file["path"], file["verdict"], snapshot(root)) == (0, "dags/wait.py", "new", before)
    assert "The network was open" in done.stderr


@pytest.mark.airflow
def test_the_gate_for_pull_requests_minds_parse_time_but_not_new_or_removed_dags(root, airflow2):
    commit_all(lay_out(root, {"dags/report.py": WAIT.replace('"wait"', '"report"')}))
    (root / "dags/report.py").rename(root / "dags/renamed.py")
    lay_out(root, {"dags/wait.py": f"{WAIT}import time\ntime.sleep(1)\n"})
    done = dagfix(root, "compare", "HEAD", "dags", "--airflow", airflow2, "--no-verify", "--fail-slower", "10")
    assert done.returncode == 1
    assert "more than the 10% that --fail-slower allows" in done.stderr
    assert "Different" not in done.stderr


@pytest.mark.airflow
def test_compare_with_a_revision_fails_on_a_difference(root, airflow2):
    commit_all(root)
    lay_out(root, {"dags/report.py": REPORT.replace('task_id="total"', 'task_id="total", retries=7')})
    done = dagfix(root, "compare", "HEAD", "dags", "--airflow", airflow2, "--no-measure")
    assert done.returncode == 1
    assert "report.total: retries" in done.stderr


def test_without_airflow_apply_still_rewrites_and_says_so(root):
    done = dagfix(root, "apply", "dags", "--report", "out.json")
    files = json.loads((root / "out.json").read_text())["files"]
    assert [(file["path"], file["before_s"], file["verdict"], file["proof"]) for file in files] == [
        (path, None, "unmeasured", "unproved") for path in ("dags/report.py", "dags/wait.py")
    ]
    assert done.returncode == 0
    assert "Nothing was proved or timed" in done.stderr
    assert "--airflow 2.11" in done.stderr
    assert (root / "dags/report.py").read_text() != REPORT
