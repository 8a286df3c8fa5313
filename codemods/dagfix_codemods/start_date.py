"""Gives a fixed date to a `start_date` that follows the clock.

## What it does

Replaces `days_ago(2)`, `datetime.now() - timedelta(days=2)`, `pendulum.today("UTC").add(days=-2)` and their like with
the date that they give today, in the same time zone. It follows the value through constants, helpers and
`default_args`, for DAGs and for tasks.

In `apply` this is always a decision. In `upgrade` it is made by default where the same runs result: the DAG has no
schedule by the clock, or it does not catch up and the date lies at least one interval back.

## Why

Such a DAG differs at every parse, or every day. Airflow 3 stores a new version of it each time.

## What it leaves

A date whose distance from the clock cannot be worked out, and one in a value that is also used for something else and
reaches the DAG through a helper.

## Safety

A moving date holds runs back, and a fixed one does not. A DAG that catches up makes every run that it misses from now
on, and one whose date was always less than an interval back, such as `now()`, starts to run for the first time.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, time, timedelta

from dagfix.analysis.airflow.dags import Dags, Owners
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.graph import FlowGraph, same_value
from dagfix.analysis.flow.holders import End, Use
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.moments import NAIVE, Clocked, clocked, zone_of
from dagfix.analysis.flow.values import constant
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import argument, module_of, parent, symbol_of
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.edit.build import Expression
from dagfix.rewrite.engine.change import Change, Skip
from dagfix.rewrite.engine.codemod import Blocked, skip_at
from dagfix.rewrite.engine.intended import FixedStartDate
from dagfix_codemods.upgrade.dags import Kind, dags_in, kinds_of_dag
from dagfix_codemods.upgrade.keywords import values_under

_KEY = "start_date"
_TITLE = "Give start_date a fixed date"
_IN_APPLY = "the start date no longer moves, so runs that it held back are made"


def find(project: Project) -> Iterator[Change | Skip]:
    for value, uses in project.fact(moving_dates).items():
        # The name or the place, and not the line, so that it stays the same while other changes are made.
        dates = [node for node in module_of(value).nodes(type(value)) if ast.dump(node) == ast.dump(value)]
        subject = f"{ast.unparse(value)} {len(dates) - dates.index(value)} from the end"
        try:
            yield _change(project, value, uses, subject)
        except Blocked as blocked:
            yield skip_at(value, subject, "start_date follows the clock", blocked.obstacle)


def moving_dates(project: Project) -> dict[ast.expr, dict[ast.expr, set[ast.expr | None]]]:
    """Each expression that reads the clock, with each place where it is given as a date, and the DAGs of that."""
    mappings = project.fact(Mappings)
    found: defaultdict[ast.expr, defaultdict[ast.expr, set[ast.expr | None]]] = defaultdict(lambda: defaultdict(set))
    for written, dag in _start_dates(project) if _may_have_one(project) else ():
        for value in mappings.values(written):
            if isinstance(value, ast.expr) and clocked(project, value):
                found[value][written].add(dag)
    return {value: dict(uses) for value, uses in found.items()}


def _may_have_one(project: Project) -> bool:
    """A sieve, which spares most projects the search for every DAG's arguments."""
    modules = (module for module in project.loaded_modules if _KEY in module.text)
    written = (value for module in modules for value in values_under(module, _KEY))
    values = (value for one in written if not _is_written_out(one) for value in project.fact(Mappings).values(one))
    return any(clocked(project, value) for value in values)


def _is_written_out(date: ast.expr) -> bool:
    return isinstance(date, ast.Call) and len(date.args) > 2 and isinstance(date.args[0], ast.Constant)


def _start_dates(project: Project) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    mappings, dags = project.fact(Mappings), project.fact(Dags)
    for module in project.loaded_modules:
        for dag in dags_in(project, module) if "dag" in module.text.lower() else ():
            for entries in (mappings.keywords(dag), dags.own_default_args(dag)):
                yield from ((written, dag) for written in entries.values.get(_KEY, ()))
        for given in module.nodes(ast.keyword):
            call = parent(given)
            if given.arg == _KEY and isinstance(call, ast.Call) and clocked(project, given.value):
                task = project.fact(Tasks).at(call)
                # A provider's operator may have a `start_date` of its own, such as that of a report.
                if task and task.profile and task.profile.forwards(_KEY) and _KEY not in task.profile.template_fields:
                    yield from (
                        (given.value, dag) for dag in (*task.dags.found, *([None] if task.dags.unknown else []))
                    )


def _change(project: Project, value: ast.expr, uses: dict[ast.expr, set[ast.expr | None]], subject: str) -> Change:
    moment = clocked(project, value)
    assert moment
    if moment.offset is None:
        raise Blocked.at(value, "its distance from the clock is not known", "write a fixed date")
    editor = Editor(project)
    for place in _places(project, value, list(uses)):
        editor.replace(place, _fixed(editor, place, value, moment))
    dags = {dag for found in uses.values() for dag in found}
    caveat = next(filter(None, sorted(_caveat(project, dag, moment) or "" for dag in dags)), None)
    if project.workspace.upgrade is None:
        caveat = caveat or _IN_APPLY
    gain = "Airflow 3 no longer stores a new version of the DAG as the clock moves"
    return editor.change(value, subject, _TITLE, caveat=caveat, gain=gain, intends=(FixedStartDate(),))


def _places(project: Project, value: ast.expr, uses: list[ast.expr]) -> list[ast.expr]:
    """The expression itself, unless something else reads it too."""
    ends = project.fact(FlowGraph).trail(value, onward=same_value).ends
    if all(map(_is_start_date, ends)) or uses == [value]:
        return [value]
    if all(project.fact(Mappings).values(use) == [value] and not _is_parameter(use) for use in uses):
        return uses
    other = next(end for end in ends if not _is_start_date(end))
    raise Blocked(Obstacle.at(other.node, "the same moment is also used for something else", "write a fixed date"))


def _is_start_date(end: End) -> bool:
    return _KEY in end.path or (end.use is Use.ARGUMENT and end.name == _KEY)


def _is_parameter(node: ast.expr) -> bool:
    symbol = symbol_of(node)
    return symbol is not None and isinstance(symbol.bindings[0], ast.arg)


def _fixed(editor: Editor, near: ast.expr, value: ast.expr, moment: Clocked) -> Expression:
    project = editor.project
    assert moment.offset is not None
    date = datetime.combine(project.workspace.today, time()) + moment.offset
    date = date if moment.is_from_midnight else datetime.combine(date.date(), time())
    numbers = [date.year, date.month, date.day, date.hour, date.minute, date.second]
    while not numbers[-1]:
        numbers.pop()
    fields, zone = [build.literal(number) for number in numbers], zone_of(project, value)
    if zone == NAIVE:
        return build.call(editor.need(near, "datetime", "datetime"), *fields)
    pendulum = editor.need(near, "pendulum")
    if zone:
        return build.call(build.attribute(pendulum, "datetime"), *fields, tz=build.literal(zone))
    given = argument(moment.reading, 0, "tz")
    if given and near is value and moment.reading in ast.walk(value):
        return build.call(build.attribute(pendulum, "datetime"), *fields, tz=editor.keep(given))
    if not given and (project.names.qualified(moment.reading.func) or "").startswith("pendulum."):
        return build.call(build.attribute(pendulum, "local"), *fields)
    raise Blocked.at(value, "its time zone is not known", "write a fixed date")


def _caveat(project: Project, dag: ast.expr | None, moment: Clocked) -> str | None:
    """None if the same runs result."""
    kinds = kinds_of_dag(project, dag) if dag else {Kind.UNKNOWN}
    assert moment.offset is not None
    if kinds <= {Kind.NONE, Kind.ASSETS} and moment.offset <= timedelta():
        return None
    if dag is None or not kinds.isdisjoint((Kind.UNKNOWN, Kind.ONCE)):
        return "the schedule may make other runs from a fixed start date"
    if _catches_up(project, dag):
        return "the DAG catches up, so it will make every run that it misses, and not only the last few"
    longest = project.fact(Dags).intervals(Owners((dag,)))[0]
    if longest is None or longest > -moment.offset.total_seconds() - (not moment.is_from_midnight):
        return "the start date may always have been too recent for a run, and the DAG then starts to run"
    return None


def _catches_up(project: Project, dag: ast.expr) -> bool:
    given = project.fact(Mappings).keywords(dag)
    if any(constant(project.names, value) is not False for value in given.values.get("catchup", ())):
        return True
    upgrade = project.workspace.upgrade
    option = project.workspace.airflow_config.get("scheduler", "catchup_by_default")
    is_on_3 = upgrade.source >= (3, 0) if upgrade else project.at_least((3, 0))
    by_default = option.switch is not False if option else not is_on_3
    return "catchup" not in given.certain and (by_default or bool(given.unreadable))
