"""Lengths of time in seconds: of numbers, `timedelta`s and cron expressions."""

import ast
import operator
import re
from datetime import date, timedelta
from functools import cache
from itertools import pairwise, product

from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import last_name

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 604800

# In the order of timedelta's parameters.
UNITS = {"days": DAY, "seconds": 1, "microseconds": 1e-6, "milliseconds": 1e-3, "minutes": MINUTE, "hours": HOUR}
UNITS |= {"weeks": WEEK, "months": 31 * DAY, "years": 366 * DAY}
_DELTAS = ("datetime.timedelta", "pendulum.duration", "pendulum.Duration", "dateutil.relativedelta.relativedelta")
_OPERATIONS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_OPERATIONS |= {ast.FloorDiv: operator.floordiv}
_PRESETS = {"@once": 0, "@continuous": 0, "@hourly": HOUR, "@daily": DAY, "@midnight": DAY, "@weekly": WEEK}
_PRESETS |= {"@monthly": 31 * DAY, "@quarterly": 92 * DAY, "@yearly": 366 * DAY, "@annually": 366 * DAY}
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")


def seconds(project: Project, node: ast.AST, depth: int = 8) -> set[float] | None:
    """Every length that a number or a `timedelta` may be; None if that is not known."""
    found: set[float] = set()
    for value in project.fact(Mappings).values(node):
        lengths = _seconds(project, value, depth - 1) if depth else None
        if lengths is None:
            return None
        found |= lengths
    return found


def is_duration(project: Project, call: ast.Call) -> bool:
    """`timedelta(...)` and its like."""
    return project.names.qualified(call.func) in _DELTAS


def _seconds(project: Project, value: ast.AST, depth: int) -> set[float] | None:
    match value:
        case ast.Constant(value=int(number) | float(number)):
            return {number}
        case ast.BinOp(left=left, op=operation, right=right) if type(operation) in _OPERATIONS:
            ones, others = seconds(project, left, depth), seconds(project, right, depth)
            if ones and others and not (isinstance(operation, ast.Div | ast.FloorDiv) and 0 in others):
                return {_OPERATIONS[type(operation)](*pair) for pair in product(ones, others)}
        case ast.UnaryOp(op=ast.USub(), operand=length) if lengths := seconds(project, length, depth):
            return {-number for number in lengths}
        case ast.Attribute(value=length, attr="seconds") if lengths := seconds(project, length, depth):
            return {number % DAY for number in lengths}
        case ast.Call(func=ast.Attribute(value=length, attr="total_seconds")):
            return seconds(project, length, depth)
        case ast.Call(func=ast.Name(id="int" | "float"), args=[length]):
            return seconds(project, length, depth)
        case ast.Call(func=callee, args=args, keywords=keywords) if is_duration(project, value):
            given = [*zip(UNITS, args, strict=False), *((part.arg or "", part.value) for part in keywords)]
            totals = {0.0}
            for unit, amount in given:
                amounts = seconds(project, amount, depth)
                if not amounts or unit not in UNITS or (args and last_name(callee) == "relativedelta"):
                    return None
                totals = {total + number * UNITS[unit] for total, number in product(totals, amounts)}
            return totals
    return None


@cache
def cron_interval(expression: str) -> float | None:
    """The longest gap between two runs, roughly from a month up. A time of day that is unclear counts as once."""
    fields = expression.lower().replace("?", "*").split()
    if len(fields) not in (5, 6):
        return _PRESETS.get(expression.strip().lower())
    minute, hour, day, month, weekday = fields[:5]
    for number, name in enumerate(_WEEKDAYS):
        weekday = weekday.replace(f"-{name}", f"-{number or 7}").replace(name, str(number))
    days, weekdays = _listed(day, 1, 31), _listed(weekday, 0, 7)
    if month not in ("*", "*/1", "1-12") or not days or not weekdays:
        return 31 * DAY if re.fullmatch(r"[\w*/,#-]+", day + month + weekday) else None
    # Where both are restricted, cron runs on either.
    matches = any if "*" not in (day, weekday) else all
    year = (date(2023, 1, 1) + timedelta(offset) for offset in range(400))
    week = {number % 7 for number in weekdays}
    runs = [when.toordinal() for when in year if matches((when.day in days, when.isoweekday() % 7 in week))]
    hours, minutes = _listed(hour, 0, 23) or {0}, _listed(minute, 0, 59) or {0}
    times = sorted(one * HOUR + other * MINUTE for one, other in product(hours, minutes))
    overnight = max(later - earlier for earlier, later in pairwise(runs)) * DAY - (times[-1] - times[0])
    return max([overnight, *(later - earlier for earlier, later in pairwise(times))])


def _listed(field: str, first: int, last: int) -> set[int] | None:
    found: set[int] = set()
    for part in field.split(","):
        match = re.fullmatch(r"(?:\*|(\d+)(?:-(\d+))?)(?:/0*([1-9]\d*))?", part)
        if not match:
            return None
        start, end, step = match.groups()
        stop = int(end) if end else int(start) if start and not step else last
        found.update(range(int(start or first), min(stop, last) + 1, int(step or 1)))
    return {number for number in found if number >= first}
