"""Dates that kept the child's tasks out of some runs. In a group, what waits for such a task never starts."""

import ast
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from dagfix.analysis.flow.durations import seconds
from dagfix.analysis.flow.frames import Bound, Frame
from dagfix.analysis.python.tree import argument, keyword, last_name, string_value
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.program import real
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings import default_args

_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")
_CLOCKS = {"now": 0, "utcnow": 0, "today": 0, "yesterday": 1}


class Moment(NamedTuple):
    time: datetime | timedelta
    """A fixed one, or so long after the clock."""
    zone: str
    """As it is written."""


def report_dates(migration: Migration, site: Site) -> None:
    for key, what in (("start_date", "starts later"), ("end_date", "ends earlier")):
        of_operator = (default_args.of_operator(site) | site.keywords).values.get(key, ())
        bounds = [site.parent_argument(key), [one for node in of_operator for one in site.program.values(node)]]
        own = site.child_argument(key) if key == "start_date" else []
        given: list[Bound] = [(node, site.child_frame) for node in default_args.of_child(site).values.get(key, ())]
        given += [bound for task in real(migration.tasks(site)) for bound in task.given(key)]
        for value, frame in (*own, *(one for bound in given for one in site.program.values(*bound))):
            if not site.program.is_unset(value) and not _is_within(site, key, (value, frame), bounds):
                migration.lose(f"the SubDAG or a task in it {what} than its parent, or may; a group cannot", value)


def _is_within(site: Site, key: str, date: Bound, bounds: list[list[Bound]]) -> bool:
    """Whether every run that started the operator lies on the right side of the date."""
    value, frame = date
    if isinstance(value, ast.Attribute) and value.attr == key:
        return {dag for dag, _ in site.program.values(value.value, frame)} <= {*site.parents, site.child.dag}
    if any(ast.dump(value) == ast.dump(other) for options in bounds for other, _ in options):
        return True
    own = _moment(site, *date)
    limits = [[_moment(site, *bound) for bound in options] for options in bounds if options]
    if key == "start_date":
        return any(all(_is_no_later(own, one) for one in limit) for limit in limits or [[Moment(timedelta(), "")]])
    return any(all(_is_no_later(one, own) for one in limit) for limit in limits)


def _is_no_later(one: Moment | None, other: Moment | None) -> bool:
    if one is None or other is None or (isinstance(one.time, timedelta) and isinstance(other.time, datetime)):
        return False
    now = datetime.now()
    first, second = (time if isinstance(time, datetime) else now + time for time in (one.time, other.time))
    return first + timedelta(days=one.zone != other.zone) <= second


def _moment(site: Site, node: ast.AST, frame: Frame | None) -> Moment | None:
    program = site.program
    match program.values(node, frame):
        case [(ast.BinOp(left=left, op=ast.Add() | ast.Sub() as sign, right=right), outer)]:
            start, lengths = _moment(site, left, outer), seconds(program.project, right) or ()
            shifts = [timedelta(seconds=-one if isinstance(sign, ast.Sub) else one) for one in lengths]
            return Moment(start.time + shifts[0], start.zone) if start and len(shifts) == 1 else None
        case [(ast.Call() as call, outer)] if not program.sites.targets(call):
            with suppress(TypeError, ValueError, OverflowError):  # an argument is not one constant, or gives no date
                return _made_by(site, call, outer)
    return None


def _made_by(site: Site, call: ast.Call, frame: Frame | None) -> Moment | None:
    def constant(node: ast.expr | None) -> Any:
        (value,) = site.program.literals(node, frame) if node else set()
        return value

    name, zone = last_name(call.func), _zone(site, call)
    if name == "datetime":
        given = {field: argument(call, position, field) for position, field in enumerate(_FIELDS)}
        return Moment(datetime(**{field: constant(node) for field, node in given.items() if node}), zone)
    if name == "days_ago":
        return Moment(timedelta(days=-constant(argument(call, 0, "n"))), zone)
    if name == "strptime":
        return Moment(datetime.strptime(*map(constant, call.args)).replace(tzinfo=None), zone)
    return Moment(timedelta(days=-_CLOCKS[name]), zone) if name in _CLOCKS else None


def _zone(site: Site, call: ast.Call) -> str:
    is_clock = last_name(call.func) in _CLOCKS
    given = keyword(call, "tz") or keyword(call, "tzinfo") or (argument(call, 0) if is_clock else None)
    written = " ".join(string_value(one) or ast.unparse(one) for one, _ in site.program.values(given)) if given else ""
    return "" if written.lower().rstrip("')").endswith("utc") else written


def has_same_zone(site: Site) -> bool:
    """A DAG takes its time zone from its start date."""

    def zones(given: list[Bound], inherited: tuple[ast.expr, ...]) -> set[str]:
        dates = given or [one for node in inherited for one in site.program.values(node)]
        return {found.zone if (found := _moment(site, *date)) else ast.dump(date[0]) for date in dates} or {""}

    own = site.child_argument("start_date")
    if own and all(getattr(value, "attr", "") == "start_date" for value, _ in own):
        return True
    theirs = zones(site.parent_argument("start_date"), default_args.of_parent(site).values.get("start_date", ()))
    return zones(own, default_args.of_child(site).values.get("start_date", ())) == theirs
