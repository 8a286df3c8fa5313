"""How far dagfix's timing can be trusted on this machine, and what it costs.

    python benchmarks/timing.py [--airflow PYTHON|VERSION] [--files 100]

It writes DAG files in the usual shapes, and checks its targets. Exit status 1 means that one was missed.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from processors import deployed

from dagfix.analysis.project import Project
from dagfix.evidence.environment.airflows import Airflow, find_airflow
from dagfix.evidence.environment.install import install
from dagfix.evidence.options import SILENT, EvidenceOptions
from dagfix.evidence.results import FileEvidence
from dagfix.evidence.sandbox.session import open_sandbox
from dagfix.project.load_workspace import load_workspace
from dagfix.report.figures import Pass
from dagfix.workflows.compare import compare
from dagfix.workflows.measure import measure

DELAY = 0.3
PLUGIN = """\
import sys
if sys.argv[1] in ("scheduler", "dag-processor"):
    import boto3, pandas
"""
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


def dag_text(number: int, rewritten: bool = False, is_light: bool = False) -> str:
    """All read a Variable. Unless they are light, every fourth file imports pandas, and another boto3."""
    library = "csv" if is_light else ("pandas", "csv", "boto3", "csv")[number % 4]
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


def spent_on(work: Callable[[], object]) -> tuple[float, float]:
    """Wall seconds, and CPU seconds of all processes, which other load on the machine disturbs less."""
    started = os.times()
    work()
    ended = os.times()
    return ended.elapsed - started.elapsed, sum(ended[:4]) - sum(started[:4])


def parse_plainly(before: Project, after: Project, airflow: Airflow) -> None:
    """Starts Airflow, and parses each file once on each side."""
    with open_sandbox(before, after, airflow, EvidenceOptions(), SILENT) as sandbox:
        for side in ("before", "after"):
            if not all(sandbox.sample(side, path) for path in sandbox.files(side)):
                sys.exit("The benchmark's DAG files need pandas and boto3.")


def cost(folder: Path, airflow: Airflow, files: int, is_light: bool = False) -> tuple[str, bool]:
    before = project(folder / "before", airflow, files, partial(dag_text, is_light=is_light))
    after = project(folder / "after", airflow, files, partial(dag_text, rewritten=True, is_light=is_light))
    found: list[FileEvidence] = []
    first = spent_on(lambda: parse_plainly(before, after, airflow))
    full = spent_on(lambda: found.extend(compare(before, after, airflow, EvidenceOptions()).files))
    last = spent_on(lambda: parse_plainly(before, after, airflow))
    wall, cpu = (2 * spent / (one + other) for spent, one, other in zip(full, first, last, strict=True))
    proved = sum(file.proof == "same" for file in found)
    faster = sum(file.verdict == "faster" for file in found)
    text = f"{wall:.1f} times one plain parse of each side, {cpu:.1f} in CPU time (target: 4, in wall time)"
    return f"{text}; {proved} of {files} proved, {faster} faster, in {full[0]:.0f} s", wall <= 4 and proved == files


def cost_of_light_files(folder: Path, airflow: Airflow, files: int) -> tuple[str, bool]:
    return cost(folder, airflow, 3 * files, is_light=True)


def agreement_with_the_real_processor(folder: Path, airflow: Airflow, _files: int) -> tuple[str, bool]:
    """In CPU seconds a pass, with the fixed cost: as written, rewritten, and with only a preloading plugin."""
    found = {}
    for name in ("before", "after", "plugin"):
        root = folder / name
        if name == "plugin":
            (root / "plugins").mkdir(parents=True)
            (root / "plugins" / "preload.py").write_text(PLUGIN)
        version = project(root, airflow, 12, partial(dag_text, rewritten=name == "after"))
        ours = Pass.of(measure(version, airflow, EvidenceOptions())).cpu_seconds
        with deployed(airflow.python, root, ["bucket"]) as real:
            found[name] = (
                ours,
                real.dag_processor() if airflow.release >= (3, 0) else sum(real.file_processor().values()),
            )
    text = ", ".join(f"{name} {ours:.2f} s against {real:.2f} s" for name, (ours, real) in found.items())
    return f"{text} (target: within 20%)", all(abs(ours / real - 1) <= 0.2 for ours, real in found.values())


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
        "light": cost_of_light_files,
        "real": agreement_with_the_real_processor,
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
