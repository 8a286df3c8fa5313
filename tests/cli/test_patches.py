"""`apply --patches`: a series for `git am`."""

import subprocess

import pytest

from cli.running import QUICKLY, REPORT, dagfix
from project.trees import commit_all, lay_out, snapshot

HELPER = "import boto3\n\n\ndef {name}():\n    return boto3.client('s3')\n"
USER = """\
from airflow import DAG
from airflow.operators.python import PythonOperator
from first import first
from second import second

with DAG("{name}", schedule=None):
    PythonOperator(task_id="first", python_callable=first) >> PythonOperator(task_id="second", python_callable=second)
"""


def git(root, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *words], cwd=root, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def shared(root):
    files = {f"dags/{name}.py": HELPER.format(name=name) for name in ("first", "second")}
    commit_all(lay_out(root, files | {f"dags/user{n}.py": USER.format(name=n) for n in range(3)}))
    return root


def test_the_series_is_ranked_and_gives_what_apply_gives(shared, tmp_path):
    before = snapshot(shared)
    assert dagfix(shared, "apply", "dags", *QUICKLY, "--patches", tmp_path / "out").returncode == 0
    assert snapshot(shared) == before
    touched = []
    for patch in sorted((tmp_path / "out").iterdir()):
        git(shared, "am", patch)
        touched.append(git(shared, "show", "--name-only", "--format=").split())
    assert touched == [["dags/first.py", "dags/second.py"], ["dags/report.py"], ["dags/wait.py"]]
    patched = snapshot(shared / "dags")
    git(shared, "reset", "--hard", "HEAD~3")
    dagfix(shared, "apply", "dags", *QUICKLY)
    assert snapshot(shared / "dags") == patched


def test_a_folder_with_other_patches_is_refused(shared, tmp_path):
    lay_out(tmp_path, {"out/0001-mine.patch": "mine"})
    done = dagfix(shared, "apply", "dags", *QUICKLY, "--patches", tmp_path / "out")
    assert (done.returncode, (tmp_path / "out/0001-mine.patch").read_text()) == (2, "mine")


@pytest.mark.airflow
def test_a_message_has_the_measured_gain_and_the_proof(shared, tmp_path, airflow2):
    dagfix(shared, "apply", "dags/report.py", "--airflow", airflow2, "--no-measure", "--patches", tmp_path / "out")
    [patch] = (tmp_path / "out").iterdir()
    assert (shared / "dags/report.py").read_text() == REPORT
    assert " ms in each pass" in patch.read_text() or " s in each pass" in patch.read_text()
    assert "Proved on Airflow 2.11" in patch.read_text()
