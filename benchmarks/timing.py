"""How far dagfix's timing can be trusted on this machine, and what it costs.

    python benchmarks/timing.py [--airflow PYTHON|VERSION] [--files 100]

It writes DAG files in the usual shapes, and checks four targets. Exit status 1 means that one was missed.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.evidence.airflows import Airflow, find_airflow
from dagfix.evidence.install import install
from dagfix.evidence.options import SILENT, EvidenceOptions
from dagfix.evidence.sandbox import open_sandbox
from dagfix.project.loading import load_workspace
from dagfix.workflows.compare import compare
from dagfix.workflows.measure import measure

DELAY = 0.3
DAG = """\
import datetime
from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
{top}

def work():
    {inside}

with DAG("dag_{number}", start_date=datetime.datetime(2024, 1, 1), schedule="@daily"):
    last = PythonOperator(task_id="work", python_callable=work)
    for step in range({tasks}):
        last = last >> BashOperator(task_id=f"step_{{step}}", bash_command="copy {{{{ ds }}}} " + {bucket})
"""


def dag_text(number: int, rewritten: bool = False) -> str:
    """Every fourth file imports pandas, another boto3, and all read a Variable."""
    library = ("pandas", "csv", "boto3", "csv")[number % 4]
    return DAG.format(
        number=number,
        tasks=2 + number % 20,
        top="" if rewritten else f"import {library}",
        inside=f"import {library}; " * rewritten + f"return {library}.__name__",
        bucket='"{{ var.value.bucket }}"' if rewritten else 'Variable.get("bucket")',
    )


def project(root: Path, airflow: Airflow, files: int, text: Callable[[int], str]) -> Project:
    (root / "dags").mkdir(parents=True)
    for number in range(files):
        (root / "dags" / f"dag_{number}.py").write_text(text(number))
    return Project(load_workspace([root / "dags"], target_version=airflow.release))


def plain_seconds(before: Project, after: Project, airflow: Airflow) -> float:
    """Starts Airflow, and parses each file once on each side."""
    started = time.monotonic()
    with open_sandbox(before, after, airflow, EvidenceOptions(), SILENT) as sandbox:
        for side in ("before", "after"):
            if not all(sandbox.sample(side, path) for path in sandbox.files(side)):
                sys.exit("The benchmark's DAG files need pandas and boto3.")
    return time.monotonic() - started


def cost(folder: Path, airflow: Airflow, files: int) -> tuple[str, bool]:
    before = project(folder / "before", airflow, files, dag_text)
    after = project(folder / "after", airflow, files, lambda number: dag_text(number, rewritten=True))
    plain = plain_seconds(before, after, airflow)
    started = time.monotonic()
    evidence = compare(before, after, airflow, EvidenceOptions())
    spent = time.monotonic() - started
    plain = (plain + plain_seconds(before, after, airflow)) / 2
    proved = sum(file.proof == "same" for file in evidence.files)
    faster = sum(file.verdict == "faster" for file in evidence.files)
    text = f"{spent:.0f} s / {plain:.0f} s = {spent / plain:.1f} times one plain parse of each side (target: under 8)"
    return f"{text}; {proved} of {files} proved, {faster} faster", spent < 8 * plain and proved == files


def false_alarms_between_runs(folder: Path, airflow: Airflow, files: int) -> tuple[str, bool]:
    same = project(folder, airflow, files, dag_text)
    measure(same, airflow, EvidenceOptions())
    return alarms([file.verdict for file in measure(same, airflow, EvidenceOptions()).files])


def alarms(verdicts: list[str]) -> tuple[str, bool]:
    count = sum(verdict != "same" for verdict in verdicts)
    return f"{count} of {len(verdicts)} unchanged files (target: at most 1 in 20)", count * 20 <= len(verdicts)


def known_delay(folder: Path, airflow: Airflow, files: int) -> tuple[str, bool]:
    """In every ninth file, which takes in each shape."""
    delay = f"import time; time.sleep({DELAY})\n"
    before = project(folder / "before", airflow, files, dag_text)
    after = project(folder / "after", airflow, files, lambda number: delay * (number % 9 == 0) + dag_text(number))
    evidence = compare(before, after, airflow, EvidenceOptions(verify=False))
    found = sorted(file.change.seconds if file.change else 0 for file in evidence.files if file.touched)
    close = sum(abs(seconds - DELAY) <= DELAY / 10 for seconds in found)
    text = f"{found[0]:.3f} to {found[-1]:.3f} s; {close} of {len(found)} files within 10% (target: all)"
    unchanged, few_alarms = alarms([file.verdict for file in evidence.files if not file.touched])
    return f"{text}; false alarms: {unchanged}", close == len(found) and few_alarms


def main() -> int:
    checks = {
        "cost": cost,
        "between": false_alarms_between_runs,
        "delay": known_delay,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--airflow", default="2.11", help="an interpreter with pandas and boto3, or a version")
    parser.add_argument("--files", type=int, default=100)
    parser.add_argument("--only", choices=checks, action="append")
    arguments = parser.parse_args()
    choice = arguments.airflow
    python = install(choice, ("boto3", "numpy", "pandas")) if choice[0].isdigit() else choice
    airflow = find_airflow(str(python), Path.cwd())
    assert airflow is not None
    print(f"Airflow {airflow.version}, Python {airflow.python_version}")
    missed = False
    for name in arguments.only or checks:
        with tempfile.TemporaryDirectory() as folder:
            text, met = checks[name](Path(folder).resolve(), airflow, arguments.files)
        print(f"{'ok' if met else 'MISSED':6} {checks[name].__name__.replace('_', ' ')}: {text}", flush=True)
        missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
