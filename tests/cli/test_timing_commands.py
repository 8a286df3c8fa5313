"""What a user sees of the timing: progress, an interrupt, and what remains."""

import io
import json
import signal
import subprocess
import time

import pytest
from rich.console import Console

from cli.running import COMMAND, REPORT, dagfix, environment
from dagfix.cli.progress import TerminalProgress
from project.trees import lay_out

COSTLY = """\
import pandas as pd
from airflow import DAG
from airflow.operators.python import PythonOperator

def total():
    return pd.Series([1]).sum()

def checksum(number):
    return sum(range(number)) % 3

with DAG("costly", schedule=None):
    for number in range(5):
        PythonOperator(task_id=f"t{number}_{checksum(5_000_000 + number)}", python_callable=total)
"""


def test_a_log_gets_a_count_and_an_estimate_while_a_step_lasts():
    log = io.StringIO()
    progress = TerminalProgress(Console(file=log), seconds_between_lines=0.01)
    progress.stage("Timing", 4)
    progress.advance()
    deadline = time.monotonic() + 30
    while log.getvalue().count("Timing: 1 of 4, about ") < 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    progress.close()
    assert log.getvalue().count("Timing: 1 of 4, about ") >= 2


@pytest.mark.parametrize("cost", ["-1", "20", "nan"])
def test_a_lookup_cost_is_in_seconds(root, cost):
    done = dagfix(root, "measure", "dags", "--lookup-cost", cost)
    assert (done.returncode, "0.02 for 20 ms" in done.stderr) == (2, True)


@pytest.mark.airflow
def test_an_interrupted_timing_keeps_the_proof_and_writes_no_code(root, airflow2):
    words = [*COMMAND, "apply", "dags/report.py", "--airflow", airflow2, "--report", "out.json"]
    with subprocess.Popen(
        words, cwd=root, env=environment(), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if line.startswith("Timing"))
        process.send_signal(signal.SIGTERM)  # a test run in the background ignores SIGINT
        said = process.stderr.read()
    report = json.loads((root / "out.json").read_text())
    assert process.returncode == 130
    assert "1 of 1 change proved" in said
    assert "Not timed: the timing was interrupted" in said
    assert "--no-measure" in said
    assert (report["proved"], report["interrupted"], report["written"]) == (1, True, False)
    assert (root / "dags/report.py").read_text() == REPORT


@pytest.mark.airflow
def test_the_costliest_line_is_a_finding_with_a_next_step_whether_or_not_anything_changes(root, airflow2):
    lay_out(root, {"dags/costly.py": COSTLY})
    apply = ("apply", "dags/costly.py", "--airflow", airflow2)
    first = dagfix(root, *apply, "--no-measure", "--report", "out.json")
    report = json.loads((root / "out.json").read_text())
    line = (root / "dags/costly.py").read_text().splitlines().index("    return sum(range(number)) % 3") + 1
    assert ("dags/costly.py", 9) in [(each["path"], each["line"]) for each in report["left"]]
    assert report["remaining"][0]["site"] == {"path": "dags/costly.py", "line": line}
    for done in (first, dagfix(root, *apply)):
        remains = done.stderr.partition("What still takes time")[2]
        assert f"dags/costly.py:{line}" in remains
        assert "It runs 5 times in a pass" in remains
