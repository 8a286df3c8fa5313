"""Replaces `days_ago` with the same moment from pendulum.

## What it does

`days_ago(2)` becomes `pendulum.today("UTC").subtract(days=2)`. A time of day is kept.

## Why

Airflow 3 does not have `days_ago`, so the file fails to load. `start_date` has by then given a fixed date to each use
for which that is safe or accepted; this takes the rest.

## What it leaves

A call with `*` or `**` arguments, and a use that is not a call. `moved` lists those as a name that is gone.

## Safety

The value is the same. It still moves every day, and `start_date` still offers to fix it.
"""

import ast
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import argument, has_unpacking
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.fixes import Fix, changes, modules_with

_TIME_OF_DAY = ("hour", "minute", "second", "microsecond")


def find(project: Project) -> Iterator[Change | Skip]:
    calls = (call for module in modules_with(project, "days_ago") for call in module.nodes(ast.Call))
    fixes = (
        Fix(call, "Replace days_ago", partial(_replace, call, days))
        for call in calls
        if airflow_name(project.names, call.func) == "days_ago"
        and not has_unpacking(call)
        and (days := argument(call, 0, "n"))
    )
    return changes(project, fixes)


def _replace(call: ast.Call, days: ast.expr, editor: Editor) -> None:
    moment = build.call(build.attribute(editor.need(call, "pendulum"), "today"), build.literal("UTC"))
    given = {unit: argument(call, position, unit) for position, unit in enumerate(_TIME_OF_DAY, 1)}
    if time_of_day := {unit: editor.keep(value) for unit, value in given.items() if value}:
        moment = build.call(build.attribute(moment, "set"), **time_of_day)
    editor.replace(call, build.call(build.attribute(moment, "subtract"), days=editor.keep(days)))
