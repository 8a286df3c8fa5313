"""Renames the words by which a task learns about its run.

## What it does

| Was | Becomes |
|---|---|
| `AIRFLOW_CTX_EXECUTION_DATE`, in Python and in templates | `AIRFLOW_CTX_LOGICAL_DATE` |
| The run type `"dataset_triggered"`, also at the start of a run's id | `"asset_triggered"` |
| `DagRunType.DATASET_TRIGGERED` | `DagRunType.ASSET_TRIGGERED` |

## Why

Nothing fails. The variable is empty, and the comparison is never true.

## What it leaves

A variable that the project itself sets under the old name, and programs outside the DAG folder. A shell script
with no Jinja in it is listed.

## Safety

The values are the same.
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import ancestors
from dagfix.project.read_files import decoded, small_file
from dagfix.project.walk import list_files
from dagfix.rewrite.edit import Editor
from dagfix.rewrite.engine.change import Change, Edit, Skip
from dagfix_codemods.upgrade.fixes import Fix, changes, crosses_to_3, modules_with
from dagfix_codemods.upgrade.keywords import values_under

_OLD_DATE, _NEW_DATE = "AIRFLOW_CTX_EXECUTION_DATE", "AIRFLOW_CTX_LOGICAL_DATE"
_DATE_TITLE, _TYPE_TITLE = f"Replace {_OLD_DATE}", "Rename the run type dataset_triggered"


def find(project: Project) -> Iterator[Change | Skip]:
    if crosses_to_3(project):
        yield from changes(project, _run_types(project))
        if not any(True for module in modules_with(project, _OLD_DATE) for _ in values_under(module, _OLD_DATE)):
            yield from _dates(project)


def _dates(project: Project) -> Iterator[Change | Skip]:
    layout = project.layout
    for path, source in project.sources.items():
        edits = tuple(Edit(path, *found.span(), _NEW_DATE) for found in re.finditer(_OLD_DATE, source.text))
        if edits and (project.may_change(path) or layout.in_scope(path)):
            yield Change(path, _line_in(source.text), _DATE_TITLE, _DATE_TITLE, edits)
    for path in list_files(layout.root, layout.scope, lambda name: name.endswith((".sh", ".bash"))).files:
        if path not in project.sources and layout.in_scope(path) and _OLD_DATE in (text := decoded(small_file(path))):
            reason, cure = "an environment variable is gone", f"Use {_NEW_DATE}."
            yield Skip(path, _line_in(text), _DATE_TITLE, f"The script reads {_OLD_DATE}", reason, cure)


def _line_in(text: str) -> int:
    return text.count("\n", 0, text.index(_OLD_DATE)) + 1


def _run_types(project: Project) -> Iterator[Fix]:
    for module in modules_with(project, "dataset_triggered", "DATASET_TRIGGERED"):
        for member in module.nodes(ast.Attribute):
            if airflow_name(project.names, member) == "DagRunType.DATASET_TRIGGERED":
                yield Fix(member, _TYPE_TITLE, partial(Editor.rename, node=member, name="ASSET_TRIGGERED"))
        for node in module.nodes(ast.Constant):
            if node.value in ("dataset_triggered", "dataset_triggered__") and _is_held_against_a_run(node):
                yield Fix(
                    node, _TYPE_TITLE, partial(Editor.edit_string, node=node, start=0, end=len("dataset"), text="asset")
                )


def _is_held_against_a_run(node: ast.Constant) -> bool:
    test = next((outer for outer in ancestors(node) if isinstance(outer, ast.Compare | ast.Call)), node)
    return re.search(r"run_(type|id)", ast.unparse(test)) is not None
