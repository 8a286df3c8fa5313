"""Dates and times as code spells them: their time zone, and how far from the clock one is that follows it."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.flow.durations import DAY, seconds
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.values import constant, follow
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import argument, has_unpacking, keyword, last_name

NAIVE = ""
"""In the place of a zone's name: it has none."""

_UTC = ("datetime.timezone.utc", "datetime.UTC", "pytz.utc", "pytz.UTC", "pendulum.UTC", "dateutil.tz.UTC")
_ZONE_BY_NAME = ("pendulum.timezone", "pendulum.tz.timezone", "pendulum.Timezone", "zoneinfo.ZoneInfo", "pytz.timezone")
_PENDULUM_DAYS = {"pendulum.today": 0, "pendulum.yesterday": -1, "pendulum.tomorrow": 1}
_NAIVE_CLOCKS = ("datetime.datetime.now", "datetime.datetime.today", "datetime.datetime.utcnow")
_KEEP_THE_ZONE = ("add", "subtract", "start_of", "end_of", "replace", "set", "at", "on")
_TIME_OF_DAY = {"hour": 3600, "minute": 60, "second": 1, "microsecond": 1e-6}
_STEPS = {"weeks": 7 * DAY, "days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
_MIDNIGHT = re.compile(r"(.*\.)?(min\.time\(\)|time\.min|time\((0(, 0)*)?\))")


def zone_of(project: Project, value: ast.AST) -> str | None:
    """The name of its time zone, or `NAIVE`. None if that is not known."""
    match value:
        case ast.Constant(value=None):
            return NAIVE
        case ast.Constant(value=str(text)):
            return NAIVE if re.fullmatch(r"[\d-]+([ T][\d:.]+)?", text) else None
        case ast.BinOp(left=moment, op=ast.Add() | ast.Sub()):
            return _common_zone(project, moment)
        case ast.Call() if not has_unpacking(value):
            return _zone_of_call(project, value)
    return None


def _common_zone(project: Project, node: ast.expr) -> str | None:
    zones = {zone_of(project, value) for value in project.fact(Mappings).values(node)}
    return zones.pop() if len(zones) == 1 else None


def _zone_of_call(project: Project, call: ast.Call) -> str | None:
    dotted = project.names.qualified(call.func) or ""
    if airflow_name(project.names, call.func) in ("days_ago", "utcnow"):
        return "UTC"
    if dotted in ("datetime.datetime", "datetime.datetime.combine", *_NAIVE_CLOCKS):
        zone = argument(call, {"datetime": 7, "combine": 2}.get(last_name(call.func), 0), "tzinfo", "tz")
        return _zone_name(project, zone) if zone else NAIVE
    if dotted in ("pendulum.datetime", "pendulum.parse"):
        zone = keyword(call, "tz")
        is_plain = dotted == "pendulum.datetime" or (call.args and _common_zone(project, call.args[0]) == NAIVE)
        return (_zone_name(project, zone) if zone else "UTC") if is_plain and len(call.args) < 8 else None
    if dotted in ("pendulum.now", *_PENDULUM_DAYS):
        zone = argument(call, 0, "tz")
        return _zone_name(project, zone) if zone else None
    if dotted == "datetime.datetime.strptime":
        pattern = constant(project.names, argument(call, 1))
        return NAIVE if isinstance(pattern, str) and "%z" not in pattern.lower() else None
    if isinstance(call.func, ast.Attribute) and call.func.attr in _KEEP_THE_ZONE:
        zone = keyword(call, "tzinfo") or keyword(call, "tz")
        return _zone_name(project, zone) if zone else _common_zone(project, call.func.value)
    return NAIVE if dotted == "pendulum.naive" else None


def _zone_name(project: Project, node: ast.expr) -> str | None:
    zone = follow(project.names, node)
    if project.names.qualified(zone) in _UTC or airflow_name(project.names, zone) == "utc":
        return "UTC"
    if isinstance(zone, ast.Call) and zone.args and project.names.qualified(zone.func) in _ZONE_BY_NAME:
        zone = zone.args[0]
    name = constant(project.names, zone)
    return name if isinstance(name, str) and name != "local" else None


@dataclass(frozen=True)
class Clocked:
    """A moment that follows the clock."""

    reading: ast.Call
    """The call that reads it."""
    offset: timedelta | None = timedelta()
    """From the reading, or from the midnight before it. None if that is not known."""
    is_from_midnight: bool = False

    def shifted(self, length: float | None) -> "Clocked":
        return replace(
            self, offset=None if self.offset is None or length is None else self.offset + timedelta(seconds=length)
        )

    def at_time(self, length: float | None) -> "Clocked":
        """On the same day, so long after midnight."""
        if self.offset is None or (self.offset.seconds and not self.is_from_midnight):
            return replace(self, offset=None)
        return Clocked(self.reading, timedelta(self.offset.days), is_from_midnight=True).shifted(length)


def clocked(project: Project, node: ast.AST) -> Clocked | None:
    """None for a value that is not seen to come from the clock."""
    match follow(project.names, node) if isinstance(node, ast.expr) else node:
        case ast.BinOp(left=moment, op=ast.Add() | ast.Sub() as sign, right=length):
            found, amount = clocked(project, moment), _length(project, length)
            return found and found.shifted(amount and (amount if isinstance(sign, ast.Add) else -amount))
        case ast.Call() as call:
            return _reading(project, call) or _derived(project, call)
    return None


def _reading(project: Project, call: ast.Call) -> Clocked | None:
    dotted, own = project.names.qualified(call.func) or "", airflow_name(project.names, call.func)
    if (
        dotted in (*_NAIVE_CLOCKS, "pendulum.now", "pendulum.DateTime.now", "pendulum.DateTime.utcnow")
        or own == "utcnow"
    ):
        return Clocked(call)
    if dotted in _PENDULUM_DAYS or dotted == "datetime.date.today":
        return Clocked(call, timedelta(_PENDULUM_DAYS.get(dotted, 0)), is_from_midnight=True)
    if own == "days_ago":
        days = _length(project, argument(call, 0, "n"))
        day = Clocked(call, is_from_midnight=True).shifted(days and -days * DAY)
        return day.shifted(_total(project, call, _TIME_OF_DAY, skipped=1))
    return None


def _derived(project: Project, call: ast.Call) -> Clocked | None:
    if project.names.qualified(call.func) == "datetime.datetime.combine" and len(call.args) > 1:
        found = clocked(project, call.args[0])
        return found and found.at_time(0 if _MIDNIGHT.fullmatch(ast.unparse(call.args[1])) else None)
    if not isinstance(call.func, ast.Attribute) or not (found := clocked(project, call.func.value)):
        return None
    match call.func.attr:
        case "add" | "subtract" as direction:
            amount = None if call.args else _total(project, call, _STEPS)
            return found.shifted(amount and (amount if direction == "add" else -amount))
        case "start_of" if call.args and constant(project.names, call.args[0]) == "day":
            return found.at_time(0)
        case "date":
            return found.at_time(0)
        case "replace" | "set" if not call.args and (keyword(call, "hour") or found.is_from_midnight):
            return found.at_time(_total(project, call, _TIME_OF_DAY))
    return replace(found, offset=None)


def _total(project: Project, call: ast.Call, units: Mapping[str, float], skipped: int = 0) -> float | None:
    given = [*zip(units, call.args[skipped:], strict=False), *((one.arg or "", one.value) for one in call.keywords)]
    total = 0.0
    for unit, value in (pair for pair in given if pair[0] != "n"):
        if unit not in units or (amount := _length(project, value)) is None:
            return None
        total += units[unit] * amount
    return total


def _length(project: Project, node: ast.expr | None) -> float | None:
    lengths = seconds(project, node) if node else None
    return next(iter(lengths)) if lengths and len(lengths) == 1 else None
