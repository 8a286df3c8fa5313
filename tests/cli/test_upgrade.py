"""`upgrade` and `compare --old-airflow`, on two real Airflows."""

import json

import pytest

from cli.running import dagfix
from project.trees import commit_all, lay_out, snapshot

LEGACY = """\
from datetime import timedelta

import pendulum
from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.dummy import DummyOperator
from airflow.operators.python import PythonOperator
from airflow.operators.subdag import SubDagOperator

START = pendulum.datetime(2024, 1, 1, tz="Europe/Paris")


def child():
    with DAG("legacy.load", schedule_interval="0 6 * * *", start_date=START) as dag:
        BashOperator(task_id="copy", bash_command="copy {{ ds }}")
    return dag


with DAG("legacy", schedule_interval="0 6 * * *", start_date=START) as dag:
    start = DummyOperator(task_id="start", retries=2, retry_delay=timedelta(minutes=1))
    note = PythonOperator(task_id="note", python_callable=print, op_args=["{{ yesterday_ds }}"], provide_context=True)
    note >> BashOperator(task_id="next", bash_command="plan {{ next_ds }}")
    start >> SubDagOperator(task_id="load", subdag=child()) >> note

unscheduled = DAG("unscheduled", start_date=START)
"""
DAILY = """\
from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("daily", schedule="@daily", start_date=datetime(2024, 1, 1), catchup=False):
    BashOperator(task_id="export", bash_command="export {{ ds }}")
"""
ROUTE = ("upgrade", "dags", "--from", "2.11", "--to", "3.3")


@pytest.fixture
def both(airflow2, airflow3):
    return "--old-airflow", airflow2, "--airflow", airflow3


@pytest.mark.airflow
def test_an_upgrade_is_proved_across_the_versions(tmp_path, both):
    root = lay_out(tmp_path, {"dags/legacy.py": LEGACY})
    done = dagfix(root, *ROUTE, *both, "--report", "out.json", "--report", "out.html")
    report = json.loads((root / "out.json").read_text())
    assert (done.returncode, report["complete"], report["held_back"]) == (0, True, []), done.stderr
    assert report["proved"] == report["found"] > 3
    assert "The upgrade from 2.11 to 3.3 is complete" in (root / "out.html").read_text()
    assert "SubDagOperator" not in (root / "dags/legacy.py").read_text()


@pytest.mark.airflow
@pytest.mark.parametrize(("left_out", "cause"), [("catchup", "next runs was"), ("context", "rendered bash_command")])
def test_half_an_upgrade_is_held_back(tmp_path, both, left_out, cause):
    root = lay_out(tmp_path, {"dags/legacy.py": LEGACY.replace("{{ yesterday_ds }}", "")})
    before = snapshot(root)
    done = dagfix(root, *ROUTE, *both, "--ignore", left_out)
    assert (done.returncode, snapshot(root)) == (1, before)
    assert cause in done.stderr


@pytest.mark.airflow
def test_code_that_no_airflow_2_loads_is_checked_on_the_new_side_alone(tmp_path, both):
    too_old = DAILY.replace("airflow.operators.bash import", "airflow.operators import")
    root = lay_out(tmp_path, {"dags/daily.py": too_old})
    command = ("upgrade", "dags", "--from", "1.10", "--to", "3.3", *both)
    done = dagfix(root, *command)
    assert (done.returncode, (root / "dags/daily.py").read_text()) == (1, too_old)
    assert "checked on the new Airflow alone" in done.stderr
    assert dagfix(root, *command, "--allow-unproved").returncode == 1
    assert "providers.standard" in (root / "dags/daily.py").read_text()


@pytest.mark.airflow
def test_compare_sees_what_airflow_3_changes_silently(tmp_path, both):
    root = lay_out(tmp_path, {"dags/daily.py": DAILY})
    commit_all(root)
    done = dagfix(root, "compare", "HEAD", "dags", *both)
    assert done.returncode == 1
    assert "next runs was" in done.stderr
    lay_out(root, {"airflow.cfg": "[scheduler]\ncreate_cron_data_intervals = True\n"})
    assert dagfix(root, "compare", "HEAD", "dags", *both).returncode == 0


def test_what_cannot_be_rewritten_is_listed_at_once(tmp_path):
    reads = "from airflow.settings import Session\nimport pytz\n\n\ndef count():\n    return Session().query(pytz)\n"
    task = 'PythonOperator(task_id="count", python_callable=count)'
    code = f"from airflow.operators.python import PythonOperator\n{reads}{DAILY}    {task}\n"
    done = dagfix(lay_out(tmp_path, {"dags/daily.py": code}), *ROUTE, "--no-verify")
    assert done.returncode == 1
    assert "database" in done.stderr
    assert "pytz" in done.stderr
    assert "The upgrade is not complete" in done.stderr
