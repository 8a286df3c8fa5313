"""Gives trigger rules their current names.

## What it does

`dummy` becomes `always`, and `none_failed_or_skipped` becomes `none_failed_min_one_success`: as members of
`TriggerRule`, and as strings that reach a `trigger_rule`, also through constants, helpers and `default_args`.

## Why

Airflow 2 took the old names and put the new ones in their place. Airflow 3 refuses them.

## What it leaves

A string that is also used for something else is replaced only where it is given as a rule.

## Safety

The rules are the same.
"""

import ast
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.flow.graph import FlowGraph, same_value
from dagfix.analysis.flow.holders import End
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import string_value
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.fixes import Fix, changes, left, modules_with
from dagfix_codemods.upgrade.keywords import values_under

_RENAMED = {"dummy": "always", "none_failed_or_skipped": "none_failed_min_one_success"}
_KEY = "trigger_rule"


def find(project: Project) -> Iterator[Change | Skip]:
    return changes(project, _fixes(project))


def _fixes(project: Project) -> Iterator[Fix | Skip]:
    for module in modules_with(project, *(old.upper() for old in _RENAMED)):
        for node in module.nodes(ast.Attribute):
            if node.attr.lower() in _RENAMED and airflow_name(project.names, node.value) == "TriggerRule":
                new = _RENAMED[node.attr.lower()].upper()
                yield Fix(node, _title(node.attr.lower()), partial(Editor.rename, node=node, name=new))
    done: set[ast.AST] = set()
    for written in (rule for module in modules_with(project, _KEY) for rule in values_under(module, _KEY)):
        values = project.fact(Mappings).values(written)
        for value in values:
            if (old := string_value(value) or "") not in _RENAMED or value in done:
                continue
            if all(map(_is_rule, project.fact(FlowGraph).trail(value, onward=same_value).ends)) or value is written:
                done.add(value)
                yield Fix(value, _title(old), partial(Editor.rename, node=value, name=_RENAMED[old]))
            elif len(values) == 1:
                yield Fix(written, _title(old), partial(_replace, written, _RENAMED[old]))
            else:
                yield left(written, f"The rule may be {old!r}", "a trigger rule is gone", f"Give {_RENAMED[old]!r}.")


def _is_rule(end: End) -> bool:
    return _KEY in (end.name, *end.path)


def _replace(node: ast.expr, rule: str, editor: Editor) -> None:
    editor.replace(node, build.literal(rule))


def _title(old: str) -> str:
    return f"Rename the trigger rule {old} to {_RENAMED[old]}"
