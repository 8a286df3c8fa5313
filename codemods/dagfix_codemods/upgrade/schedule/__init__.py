"""Keeps each DAG's schedule, with the same runs and the same data intervals.

## What it does

`schedule_interval` and `timetable` become `schedule`. For Airflow 3, also:

- a cron string becomes a `CronDataIntervalTimetable` in the DAG's time zone, and a `timedelta` becomes a
  `DeltaDataIntervalTimetable`;
- a DAG with no schedule gets the daily one that it had;
- a value that is known only when the DAG loads goes through a small function, which is added to the file. So do a
  DAG's `**` arguments, where they come from a file, or where your code also reads their schedule.

If the project's own files set `[scheduler] create_cron_data_intervals = True`, the values stay as they are. That
setting does the same for all DAGs at once, but for those with no schedule.

## Why

On Airflow 3 a cron string or a `timedelta` starts a run at the tick, with an empty interval, so `ds` is one interval
later. A DAG with no schedule never runs. Either way the file loads without a word.

## What it leaves

A DAG that is built through `functools.partial`, or from several `**` arguments that cannot be read.

## Safety

These are the timetables that Airflow 2 built from the same values. The zone is that of `start_date`; for a date that
has none it is `airflow.settings.TIMEZONE`, the site's default.
"""

import ast
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.airflow.api import builds_dag
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import keyword, last_name, parent
from dagfix.rewrite.edit import Editor
from dagfix.rewrite.engine.change import Change, Skip
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.upgrade.dags import SCHEDULES, behind_helper, dags_in, schedules_of, unpacked_by, zone_of_dag
from dagfix_codemods.upgrade.fixes import Fix, changes, crosses_to_3, left, modules_with
from dagfix_codemods.upgrade.keywords import give_unless_given, has_fallback, key_of, keys_for
from dagfix_codemods.upgrade.schedule.timetables import Timetables

ONE_SETTING = (
    "[scheduler] create_cron_data_intervals = True keeps the data intervals of all DAGs, in place of these timetables. "
    "Put it in the project's airflow.cfg or environment first, and dagfix writes none."
)
KEEPS_INTERVALS = "Keep the schedule and its data intervals"


def find(project: Project) -> Iterator[Change | Skip]:
    return changes(project, _fixes(project))


def _fixes(project: Project) -> Iterator[Fix | Skip]:
    timetables = Timetables(project)
    dags = [dag for module in modules_with(project, "(") for dag in dags_in(project, module)]
    users: dict[ast.expr, list[ast.expr]] = {}
    yield from _partly_applied(project)
    for dag in (dag for dag in dags if not behind_helper(dag)):
        if _is_settled_at_the_dag(project, timetables, dag):
            yield Fix(dag, KEEPS_INTERVALS, partial(timetables.wrap_arguments, dag))
            continue
        if unused := _spare_schedule(dag):
            caveat = "it has two schedules, and Airflow 2's releases differ in which they take"
            yield Fix(unused, "Keep one of the DAG's schedules", partial(Editor.remove, node=unused), caveat)
            continue
        for value in schedules_of(project, dag):
            users.setdefault(value, []).append(dag)
        yield from _as_a_whole(project, timetables, dag)
    for value, sharing in users.items():
        old = next((name for name in SCHEDULES[1:] if key_of(value, name)), None)
        is_wrapped = not key_of(value, "timetable") and timetables.changes_meaning(value)
        if old or is_wrapped:
            title = KEEPS_INTERVALS if is_wrapped else "Give the schedule as schedule"
            yield Fix(value, title, partial(_rewrite, timetables if is_wrapped else None, sharing, value, old))


def _spare_schedule(dag: ast.expr) -> ast.expr | None:
    """Airflow 2 takes several, if at most one is set."""
    given = [value for name in SCHEDULES if isinstance(dag, ast.Call) and (value := keyword(dag, name))]
    unset = (value for value in given if isinstance(value, ast.Constant) and value.value is None)
    return next(unset, given[-1]) if len(given) > 1 else None


def _partly_applied(project: Project) -> Iterator[Skip]:
    for call in (call for module in modules_with(project, "partial") for call in module.nodes(ast.Call)):
        is_partial = call.args and project.names.qualified(call.func) == "functools.partial"
        if is_partial and builds_dag(project.names, call.args[0]) and crosses_to_3(project):
            cure = "Write it as a function that passes **kwargs on, and run dagfix again."
            yield left(call, "The DAG is built through functools.partial", "a schedule may run differently", cure)


def _is_settled_at_the_dag(project: Project, timetables: Timetables, dag: ast.expr) -> bool:
    """Its schedule comes through `**`, and cannot be rewritten where it is written."""
    if not isinstance(dag, ast.Call) or len(unpacked_by(dag)) != 1 or dag.args[1:] or not timetables.alters_cron:
        return False
    if any(keyword(dag, name) for name in SCHEDULES):
        return False
    given = project.fact(Mappings).keywords(dag)
    values = [value for value in schedules_of(project, dag) if timetables.changes_meaning(value)]
    if (given.unreadable and given.certain.isdisjoint(SCHEDULES)) or (values and zone_of_dag(project, dag) is None):
        return True
    try:
        names = ((value, name) for value in values for name in SCHEDULES if key_of(value, name))
        return any(len(keys_for(project, value, name)) > 1 for value, name in names)
    except Blocked:
        return True


def _as_a_whole(project: Project, timetables: Timetables, dag: ast.expr) -> Iterator[Fix | Skip]:
    given = project.fact(Mappings).keywords(dag)
    positional = dag.args[1:] if isinstance(dag, ast.Call) and last_name(dag.func) != "__init__" else []
    if positional and project.at_least((3, 0)):
        if len(positional) > 2 or any(isinstance(value, ast.Starred) for value in positional):
            yield left(dag, "DAG takes only its id by position", "an argument is gone", "Give the others by name.")
        else:
            yield Fix(dag, "Give the DAG's arguments by name", partial(_name_arguments, dag, positional))
    elif not given.certain.isdisjoint(SCHEDULES) or positional[1:] or not crosses_to_3(project):
        return
    elif given.unreadable:
        cure = "Make sure that it gives schedule, not schedule_interval, and set create_cron_data_intervals = True."
        if not any(key in given.values for key in SCHEDULES) or not timetables.are_kept_by_settings:
            yield left(dag, "The DAG's arguments cannot be read", "a schedule may run differently", cure)
    elif not has_fallback(dag, "schedule") and not any(old in given.values for old in SCHEDULES[1:]):
        may_be_given = "schedule" in given.values
        yield Fix(dag, "Keep the daily schedule that was the default", partial(_daily, timetables, dag, may_be_given))


def _name_arguments(dag: ast.expr, positional: list[ast.expr], editor: Editor) -> None:
    for name, value in zip(("description", "schedule_interval"), positional, strict=False):
        editor.add_keyword(dag, name, editor.keep(value))
        editor.remove(value)


def _daily(timetables: Timetables, dag: ast.expr, may_be_given: bool, editor: Editor) -> None:
    if may_be_given:
        give_unless_given(editor, dag, "schedule", timetables.daily(editor, dag))
    else:
        editor.add_keyword(dag, "schedule", timetables.daily(editor, dag))


def _rewrite(
    timetables: Timetables | None, dags: list[ast.expr], value: ast.expr, old: str | None, editor: Editor
) -> None:
    if parent(value) in dags:
        return  # it is named first
    for key in keys_for(editor.project, value, old) if old else ():
        editor.rename(key, "schedule")
    if timetables:
        timetables.wrap(editor, dags, value)
