"""Writes `catchup=True` where a DAG relied on Airflow 2's default.

## What it does

Adds the argument to each DAG that runs by the clock and does not choose. Where a helper passes its `**kwargs` on, a
caller's choice still wins.

If the project's own files set `[scheduler] catchup_by_default`, to either value, it writes nothing. That setting, as
`True`, does the same for all DAGs at once.

## Why

Catch-up was on by default, and on Airflow 3 it is off. The DAG loads, and no longer makes the runs that it missed.

## What it leaves

A DAG that has no `start_date` of its own: Airflow 3 wants one for catch-up.

## Safety

If your site turns catch-up off in a place that is not in the repository, these DAGs did not catch up, and now would,
from their start date. Run with `--ignore catchup` then. `catchup` in `default_args` never had an effect, and is not
taken for a choice.
"""

import ast
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import argument
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.dags import Kind, behind_helper, dags_in, kinds_of_dag
from dagfix_codemods.upgrade.fixes import Fix, changes, crosses_to_3, left, modules_with
from dagfix_codemods.upgrade.keywords import give_unless_given, has_fallback

TITLE = "Keep catch-up on"
ONE_SETTING = (
    "[scheduler] catchup_by_default = True keeps catch-up for all DAGs, in place of these edits. If your site sets "
    "that option outside this repository, above all to False, run with --ignore catchup."
)


def find(project: Project) -> Iterator[Change | Skip]:
    if crosses_to_3(project) and not project.workspace.airflow_config.all("scheduler", "catchup_by_default"):
        dags = (dag for module in modules_with(project, "(") for dag in dags_in(project, module))
        yield from changes(project, filter(None, (_fix(project, dag) for dag in dags)))


def _fix(project: Project, dag: ast.expr) -> Fix | Skip | None:
    mappings = project.fact(Mappings)
    given = mappings.keywords(dag)
    if "catchup" in given.certain or has_fallback(dag, "catchup") or behind_helper(dag):
        return None
    if kinds_of_dag(project, dag) <= {Kind.NONE, Kind.ONCE, Kind.ASSETS}:
        return None
    has_positional_date = isinstance(dag, ast.Call) and argument(dag, 3) is not None
    if (
        given.lacks("start_date")
        and mappings.nested(given, "default_args").lacks("start_date")
        and not has_positional_date
    ):
        cure = "Give the DAG the earliest start_date of its tasks, and catchup=True; or write catchup=False."
        return left(dag, "The DAG has no start_date of its own", "catch-up is now off by default", cure)
    return Fix(dag, TITLE, partial(_turn_on, dag, may_be_given=not given.lacks("catchup")))


def _turn_on(dag: ast.expr, editor: Editor, may_be_given: bool) -> None:
    if may_be_given:
        give_unless_given(editor, dag, "catchup", build.literal(True))
    else:
        editor.add_keyword(dag, "catchup", build.literal(True))
