"""Small projects on disk, and rewrites of them that no codemod would make."""

import textwrap
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.evidence.environment.airflows import find_airflow
from dagfix.evidence.options import SILENT
from dagfix.evidence.results import allow_none
from dagfix.evidence.sandbox.session import open_sandbox
from dagfix.project.load_workspace import load_workspace
from dagfix.project.source import Source
from dagfix.rewrite.engine.change import Change, Edit
from dagfix.rewrite.engine.outcome import Finding, Rewrite
from dagfix.workflows.verify import verify

HEADER = """\
import datetime
from airflow import DAG
try:
    from airflow.sdk import BaseHook, TaskGroup, Variable, task
    from airflow.providers.standard.operators.bash import BashOperator as Bash
    from airflow.providers.standard.operators.empty import EmptyOperator as Empty
    from airflow.providers.standard.operators.python import PythonOperator as Python
    from airflow.providers.standard.sensors.bash import BashSensor
except ImportError:
    from airflow.decorators import task
    from airflow.hooks.base import BaseHook
    from airflow.models import Variable
    from airflow.operators.bash import BashOperator as Bash
    from airflow.operators.empty import EmptyOperator as Empty
    from airflow.operators.python import PythonOperator as Python
    from airflow.operators.subdag import SubDagOperator as SubDag
    from airflow.sensors.bash import BashSensor
    from airflow.utils.task_group import TaskGroup
START = datetime.datetime(2024, 1, 1)
"""
FIRST_LINE = HEADER.count("\n") + 1


def dag_file(body="pass", top="", arguments=""):
    """`top` begins at FIRST_LINE, and `body` goes inside the DAG "d"."""
    opening = f'with DAG("d", start_date=START, {arguments}) as dag:'
    return f"{HEADER}{textwrap.dedent(top).strip()}\n{opening}\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"


def write(root, files):
    (root / ".git").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def project_at(root, python, named="dags", **options):
    airflow = find_airflow(str(python), root)
    return Project(load_workspace([root / named], target_version=airflow.release, **options)), airflow


def prove(changes, python, options, named="dags", allow_unproved=allow_none, **project_options):
    project, airflow = project_at(changes.root, python, named, **project_options)
    with open_sandbox(project, project, airflow, options, SILENT) as sandbox:
        return verify(project, changes(), changes, sandbox, allow_unproved, for_parse_time=["speed"])


class Replacements:
    """Each change replaces one piece of text. Calling it replays them, less those refused."""

    def __init__(self, root, codemod="test"):
        self.root, self.codemod = root, codemod
        self.changes = []

    def add(self, subject, name, old, new, about=None, **declared):
        path = self.root / name
        change = Change(self.root / (about or name), 1, subject, subject, edits=(Edit(path, 0, 0, new),), **declared)
        self.changes.append((change, old, new))

    def __call__(self, refused=frozenset()):
        changed, findings = {}, []
        for change, old, new in self.changes:
            path: Path = change.edits[0].path
            applied = (self.codemod, change.path, change.subject) not in refused
            findings.append(
                Finding(self.codemod, change.path, 1, 1, change.subject, "fixed", "", change=change, applied=applied)
            )
            if applied:
                source = changed.get(path) or (Source.decode(path, path.read_bytes()) if old else Source(path, ""))
                assert old in source.text
                changed[path] = source.with_text(source.text.replace(old, new, 1))
        return Rewrite(changed, tuple(findings), (), {})
