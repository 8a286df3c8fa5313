"""What takes the place of each key that is gone, as Airflow 2.11 worked it out."""

import ast
from collections.abc import Collection
from dataclasses import dataclass, replace
from string import Formatter

from dagfix.analysis.flow.durations import DAY, HOUR, MINUTE
from dagfix.analysis.project import Project
from dagfix_codemods.upgrade.context.spacing import CalendarStep, calendar_step, has_whole_intervals, period_of
from dagfix_codemods.upgrade.dags import Kind, kinds_of_dag
from dagfix_codemods.upgrade.fixes import is_from_before

_FORMATS = {"ds": "%Y-%m-%d", "ds_nodash": "%Y%m%d"}
_WHEN = ("next", "prev", "yesterday", "tomorrow")
_MANUAL = "{{logical_date}} if {{dag_run}}.run_type == 'manual' else {}"
_UNEVEN = "The DAG's runs are not seen to be evenly spaced: work it out from data_interval_start and the schedule."


class NoReplacement(Exception):
    """Its message says what a person could do."""


@dataclass(frozen=True)
class Replacement:
    code: str
    """Both Python and Jinja. Each `{name}` is a key of the context."""
    shown_as: str = ""
    """`ds` or `ds_nodash`, for a date that is given as text."""
    caveat: str | None = None

    @property
    def needs(self) -> list[str]:
        return list(dict.fromkeys(name for _, name, _, _ in Formatter().parse(self.code) if name))

    @property
    def is_a_key(self) -> bool:
        return not self.shown_as and self.code == f"{{{self.needs[0]}}}"

    @property
    def in_jinja(self) -> str:
        return (f"{self._tight} | {self.shown_as}" if self.shown_as else self.code).format_map(
            {name: name for name in self.needs}
        )

    @property
    def in_python(self) -> str:
        code = f"{self._tight}.strftime('{_FORMATS[self.shown_as]}')" if self.shown_as else self.code
        return code.replace("'", '"')

    @property
    def _tight(self) -> str:
        return f"({self.code})" if " if " in self.code else self.code


_OF_1_10 = ("end_date", "END_DATE", "latest_date")
_FOR_A_PERSON = {
    "conf": "Read the option in Python, with airflow.configuration.conf.",
    "test_mode": "Use a param or an environment variable of your own.",
}
EVERYDAY_WORDS = frozenset({*_OF_1_10, *_FOR_A_PERSON})
"""Many dicts and templates have these of their own, so they count only where a task is seen to get them."""
_PLAIN = {
    "execution_date": Replacement("{logical_date}"),
    **dict.fromkeys(_OF_1_10, Replacement("{ds}")),
    "prev_execution_date_success": Replacement("{prev_data_interval_start_success}"),
    "triggering_dataset_events": Replacement(
        "{triggering_asset_events}", caveat="its keys are now assets, and no longer their URIs"
    ),
}
_REMOVED = frozenset(
    {
        *_PLAIN,
        *_FOR_A_PERSON,
        "next_execution_date",
        "prev_execution_date",
        *(f"{when}_{form}" for when in _WHEN for form in _FORMATS),
    }
)
DATED = (
    "ds",
    "ds_nodash",
    "ts",
    "ts_nodash",
    "ts_nodash_with_tz",
    "logical_date",
    "data_interval_start",
    "data_interval_end",
)
"""The keys that only a run with a logical date has."""


def removed(project: Project) -> frozenset[str]:
    return _REMOVED if is_from_before(project, (2, 0)) else _REMOVED.difference(_OF_1_10)


def title_for(key: str) -> str:
    return f"Replace {key}"


def replacement(project: Project, key: str, dags: Collection[ast.expr | None]) -> Replacement:
    """For code that runs in these DAGs, where None stands for any."""
    if key in _FOR_A_PERSON:
        raise NoReplacement(_FOR_A_PERSON[key])
    if key in _PLAIN:
        return _PLAIN[key]
    when, _, form = key.partition("_")
    moment = _moment(project, when, dags)
    if form not in _FORMATS:
        return moment
    return Replacement(f"{{{form}}}") if moment.is_a_key else replace(moment, shown_as=form)


def _moment(project: Project, when: str, dags: Collection[ast.expr | None]) -> Replacement:
    if when in ("yesterday", "tomorrow"):
        return Replacement(f"{{logical_date}}.{'add' if when == 'tomorrow' else 'subtract'}(days=1)")
    scheduled = [dag for dag in dags if dag is None or kinds_of_dag(project, dag) != {Kind.NONE}]
    if not scheduled:
        return Replacement("{logical_date}")
    if when == "next":
        if any(dag and not has_whole_intervals(project, dag) for dag in scheduled):
            raise NoReplacement("The DAG's interval may not end at its next run: work it out from the schedule.")
        return Replacement(_MANUAL.format("{data_interval_end}"))
    steps = {dag and calendar_step(project, dag) for dag in scheduled}
    if len(steps) == 1 and isinstance(step := steps.pop(), CalendarStep):
        return _by_the_calendar(step)
    periods = {dag and period_of(project, dag) for dag in scheduled}
    if len(periods) > 1 or not isinstance(period := periods.pop(), int | float):
        raise NoReplacement(_UNEVEN)
    unit, length = next(
        pair
        for pair in (("days", DAY), ("hours", HOUR), ("minutes", MINUTE), ("seconds", 1))
        if period % pair[1] == 0 or pair[1] == 1
    )
    return Replacement(_MANUAL.format(f"{{logical_date}}.subtract({unit}={period / length:g})"))


def _by_the_calendar(step: CalendarStep) -> Replacement:
    back = f".subtract({step.length})"
    if step.zone != "UTC":
        back = f".in_timezone('{step.zone}'){back}.in_timezone('UTC')"
    caveat = "it may be an hour off around a change of the clocks" if step.is_near_clock_change else None
    return Replacement(_MANUAL.format(f"{{logical_date}}{back}"), caveat=caveat)
