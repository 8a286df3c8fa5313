"""How far a DAG's runs are from each other."""

import ast
import re
from dataclasses import dataclass

from dagfix.analysis.flow.durations import DAY, cron_interval, seconds
from dagfix.analysis.flow.moments import NAIVE
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import last_name
from dagfix_codemods.upgrade.dags import Kind, kinds_of, kinds_of_dag, schedule_values, schedules_of, zone_of_dag

_EVENLY_SPACED = re.compile(
    r"@(hourly|daily|weekly)|\d+ \d+ \* \* (\*|\d|[a-z]{3})|\d+ \*(/(1|2|3|4|6|8|12))? \* \* \*"
    r"|\*(/(1|2|3|4|5|6|10|12|15|20|30))? \* \* \* \*"
)
_PRESETS = {"@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_STEPS = {r"\* \* \*": "days=1", r"\* \* (\d|[a-z]{3})": "days=7", r"(1?\d|2[0-8]) \* \*": "months=1"}
_LAST_HOUR_OF_CLOCK_CHANGES = 3


@dataclass(frozen=True)
class CalendarStep:
    length: str
    """As pendulum's `subtract` takes it."""
    zone: str
    is_near_clock_change: bool


def calendar_step(project: Project, dag: ast.expr) -> CalendarStep | None:
    """For a cron that runs once a day, a week or a month, at the same time on the wall."""
    values, zone = schedule_values(project, dag), _zone(project, dag)
    if len(values) != 1 or not zone or kinds_of_dag(project, dag) != {Kind.CRON}:
        return None
    cron = _PRESETS.get(_text(values[0]), _text(values[0]))
    for days, length in _STEPS.items():
        if found := re.fullmatch(rf"\d+ (\d+) {days}", cron):
            return CalendarStep(length, zone, zone != "UTC" and 0 < int(found[1]) <= _LAST_HOUR_OF_CLOCK_CHANGES)
    return None


def has_whole_intervals(project: Project, dag: ast.expr) -> bool:
    """Each interval ends where the next begins, which is not so with a trigger timetable."""
    timetables = (value for value in schedule_values(project, dag) if kinds_of(project, value) == {Kind.TIMETABLE})
    if project.workspace.airflow_config.is_off("scheduler", "create_cron_data_intervals"):
        return Kind.CRON not in kinds_of_dag(project, dag)
    return all(last_name(getattr(one, "func", one)).endswith("DataIntervalTimetable") for one in timetables)


def period_of(project: Project, dag: ast.expr) -> float | None:
    """The seconds between its runs, if they are always the same."""
    periods: set[float | None] = set() if schedules_of(project, dag) else {DAY}
    for value in schedule_values(project, dag):
        text = _text(value)
        if isinstance(value, ast.Constant) and _EVENLY_SPACED.fullmatch(text):
            # A change of the clocks would make one interval longer.
            periods.add(cron_interval(text) if _zone(project, dag) == "UTC" else None)
        elif isinstance(value, ast.Call) and project.names.qualified(value.func) == "datetime.timedelta":
            periods.update(seconds(project, value) or [None])
        else:
            periods.add(None)
    return next(iter(periods)) if len(periods) == 1 and Kind.UNKNOWN not in kinds_of_dag(project, dag) else None


def _text(value: ast.AST) -> str:
    return " ".join(str(value.value).lower().split()) if isinstance(value, ast.Constant) else ""


def _zone(project: Project, dag: ast.expr) -> str | None:
    """By its name. The site's is taken to be UTC unless the project's files say otherwise."""
    zone, config = zone_of_dag(project, dag), project.workspace.airflow_config
    if zone == NAIVE:
        option = config.get("core", "default_timezone")
        zone = option.value if option else None if config.all("core", "default_timezone") else "UTC"
    return "UTC" if zone in ("UTC", "utc") else zone if zone and "/" in zone else None
