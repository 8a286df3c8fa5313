"""What of a DAG means the same on every Airflow, for a comparison across versions: its runs and its settings."""

from __future__ import annotations

import datetime
import enum
from typing import Any

from .airflow_api import find, is_airflow_2, serializer
from .encode import Encoder, attributes, is_the_projects

DAG_SETTINGS = ("max_active_runs", "dagrun_timeout", "on_failure_callback", "on_success_callback", "tags", "params")
TASK_SETTINGS = (
    *("trigger_rule", "retries", "retry_delay", "execution_timeout", "depends_on_past", "wait_for_downstream"),
    *("owner", "pool", "pool_slots", "queue", "priority_weight", "email", "max_active_tis_per_dag", "python_callable"),
    *("on_failure_callback", "on_success_callback", "on_retry_callback", "mode", "poke_interval", "timeout"),
    *("soft_fail", "external_dag_id", "execution_delta", "trigger_dag_id", "wait_for_completion"),
)
_RENAMED_RULES = {"dummy": "always", "none_failed_or_skipped": "none_failed_min_one_success"}
_GONE_IN_3 = (
    *("execution_date", "next_execution_date", "prev_execution_date", "prev_execution_date_success"),
    *(f"{day}_ds{form}" for day in ("next", "prev", "yesterday", "tomorrow") for form in ("", "_nodash")),
)
_RUNS_COMPARED = 3


class PortableEncoder(Encoder):
    """Libraries differ between the two sides, in their dates' classes and in what their objects hold."""

    def encode(self, value: Any, depth: int = 0) -> str:
        if isinstance(value, enum.Enum):
            value = value.value
        if isinstance(value, datetime.datetime):
            return value.isoformat()
        if isinstance(value, datetime.timedelta) or (type(value) in (int, float)):
            return repr(float(value.total_seconds() if isinstance(value, datetime.timedelta) else value))
        return super().encode(list(value) if type(value) is tuple else value, depth)

    def _object(self, value: Any, depth: int) -> str:
        if hasattr(value, "openapi_types"):  # a Kubernetes model
            return self.encode(_without_nones(value.to_dict()), depth)
        if type(value).__name__.endswith("XComArg") and hasattr(value, "operator"):
            return f"{self.encode(value.operator)}[{value.key!r}]"
        if type(value).__name__ == "Unrendered" or is_the_projects(type(value)):
            return super()._object(value, depth)
        return f"<{type(value).__name__}>"

    def setting(self, name: str, value: Any) -> str:
        """Airflow 3 keeps callbacks in lists, and tags in a set."""
        if name.endswith("_callback") and value and not isinstance(value, (list, tuple)):
            value = [value]
        if name == "trigger_rule":
            value = _RENAMED_RULES.get(getattr(value, "value", value), value)
        is_empty = value is None or (type(value) in (list, tuple, set, dict) and not value)
        return self.encode(None if is_empty else sorted(value) if name == "tags" else value)


def _without_nones(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nones(item) for key, item in value.items() if item is not None}
    return list(map(_without_nones, value)) if isinstance(value, list) else value


class Runs:
    """By the DAG's own timetable, as the scheduler has it."""

    def __init__(self, dag: Any) -> None:
        self._dag = dag
        self._timetable = (
            dag.timetable if is_airflow_2() else serializer().from_dict(serializer().to_dict(dag)).timetable
        )

    def next(self) -> str:
        """The first few that the scheduler would make for a DAG that has never run."""
        dag, found = self._dag, []
        starts = [date for date in (dag.start_date, *(task.start_date for task in dag.tasks)) if date]
        ends = [date for date in (dag.end_date, *(task.end_date for task in dag.tasks)) if date]
        for run in self._from(min(starts, default=None), max(ends) if dag.end_date else None, bool(dag.catchup)):
            start, end, after = (_in_utc(date) for date in (*run.data_interval, run.run_after))
            found.append(f"{start} to {end}" + (f", at {after}" if after != end else ""))
        return "; ".join(found) or "none by the clock"

    def imagined(self, manual: Any) -> dict[str, Any]:
        """The dates of one scheduled run, or of a run by hand at `manual`. Airflow 3 lacks the old names."""
        runs = self._from(manual, None, True)
        if len(runs) < _RUNS_COMPARED:
            before = interval = (manual, manual)
        else:
            before, interval = runs[0].data_interval, runs[1].data_interval
        (start, end), day = (date.in_timezone("UTC") for date in interval), datetime.timedelta(days=1)
        previous = before[0].in_timezone("UTC")
        days = {
            "ds": start,
            "next_ds": end,
            "prev_ds": previous,
            "yesterday_ds": start - day,
            "tomorrow_ds": start + day,
        }
        dates = {
            **dict.fromkeys(("logical_date", "execution_date", "data_interval_start"), start),
            **dict.fromkeys(("data_interval_end", "next_execution_date", "run_after", "start_date"), end),
            **dict.fromkeys(
                ("prev_execution_date", "prev_execution_date_success", "prev_data_interval_start_success"), previous
            ),
            **dict.fromkeys(
                ("prev_data_interval_end_success", "prev_start_date_success", "prev_end_date_success"), start
            ),
            **{name: date.strftime("%Y-%m-%d") for name, date in days.items()},
            **{f"{name}_nodash": date.strftime("%Y%m%d") for name, date in days.items()},
            "ts": start.isoformat(),
            "ts_nodash": start.strftime("%Y%m%dT%H%M%S"),
            "ts_nodash_with_tz": start.strftime("%Y%m%dT%H%M%S+0000"),
            "run_id": "<run_id>",
        }
        return {name: value for name, value in dates.items() if is_airflow_2() or name not in _GONE_IN_3}

    def _from(self, earliest: Any, latest: Any, catchup: bool) -> list[Any]:
        instance = find("pendulum").instance
        limits = find("airflow.timetables.base:TimeRestriction")(
            earliest and instance(earliest), latest and instance(latest), catchup
        )
        runs: list[Any] = []
        while len(runs) < _RUNS_COMPARED and earliest:
            last = runs[-1].data_interval if runs else None
            run = self._timetable.next_dagrun_info(last_automated_data_interval=last, restriction=limits)
            if run is None or run.data_interval is None:
                break
            runs.append(run)
        return runs


def _in_utc(date: Any) -> str:
    return str(date.astimezone(datetime.timezone.utc).strftime("%Y-%m-%d %H:%M"))


def settings_of(owner: Any, names: tuple[str, ...], given: dict[str, Any] | None = None) -> dict[str, Any]:
    held = {**attributes(owner), **(given or {})}
    return {name: held[name] if name in held else getattr(owner, name, None) for name in names}
