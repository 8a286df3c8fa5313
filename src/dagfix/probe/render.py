"""Renders templated fields with Airflow's own code, for an imagined run. No task runs."""

from __future__ import annotations

import contextlib
import datetime
import functools
import re
import types
from typing import Any, Callable

from .airflow_api import find, is_airflow_2
from .branches import Parts
from .encode import attributes, task_reference
from .placeholders import Json
from .portable import Runs

# Each as the number of schedule intervals, and then of minutes, from the logical date.
_DATES = {
    "logical_date": (0, 0),
    "execution_date": (0, 0),
    "start_date": (1, 1),
    "run_after": (1, 0),
    "data_interval_start": (0, 0),
    "data_interval_end": (1, 0),
    "next_execution_date": (1, 0),
    "prev_execution_date": (-1, 0),
    "prev_execution_date_success": (-2, 0),
    "prev_start_date_success": (-1, 1),
    "prev_end_date_success": (-1, 2),
    "prev_data_interval_start_success": (-2, 0),
    "prev_data_interval_end_success": (-1, 0),
}
_DAILY = re.compile(r"@daily|\d+ \d+ \* \* \*|1 day, 0:00:00")
_SCHEDULED = {"run_type": "scheduled", "external_trigger": False}


class Unrendered:
    """A template that needs more than the imagined run has, rendered as far as that goes."""

    def __init__(self, template: Any) -> None:
        self.template = template


def stand_in_for_xcoms() -> None:
    kinds = [find("airflow.sdk:XComArg", "airflow.models.xcom_arg:XComArg")]
    for kind in filter(None, kinds):
        kinds += kind.__subclasses__()
        kind.resolve = lambda self, *args, **kwargs: self


class _Conf(dict):  # type: ignore[type-arg]
    """It has every key. Which were read is noted, since a filter or a slice may make two values alike."""

    def __init__(self, known: dict[str, Any], read: list[str]) -> None:
        super().__init__(known)
        self._read = read

    def __missing__(self, key: str) -> Json:
        self._read.append(f"<conf {key}>")
        return Json(self._read[-1])

    def get(self, key: str, default: Any = None) -> Any:
        return self[key]


class _Record(types.SimpleNamespace):
    def __repr__(self) -> str:
        return "<record>"


class Renderer:
    def __init__(self, dag: Any, runs: Runs | None = None) -> None:
        """With `runs`, the imagined run is one that this DAG's timetable gives on this Airflow."""
        self._dag, self._is_real = dag, runs is not None
        self._environment = _compiling_once(dag.get_template_env())
        self._parts = Parts(self._environment)
        start, day = find("pendulum").datetime(2024, 3, 5, 6, 7, 8), datetime.timedelta(days=1)
        schedule = getattr(dag, "schedule_interval", None) or getattr(dag, "schedule", None)
        interval = day if _DAILY.fullmatch(str(schedule)) else 7 * day
        offsets = {"ds": 0 * day, "next_ds": interval, "prev_ds": -interval, "tomorrow_ds": day, "yesterday_ds": -day}
        days = {name: start + offset for name, offset in offsets.items()}
        self._run = {
            **{
                name: start + runs * interval + datetime.timedelta(minutes=late)
                for name, (runs, late) in _DATES.items()
            },
            **{name: date.strftime("%Y-%m-%d") for name, date in days.items()},
            **{f"{name}_nodash": date.strftime("%Y%m%d") for name, date in days.items()},
            "ts": start.isoformat(),
            "ts_nodash": start.strftime("%Y%m%dT%H%M%S"),
            "ts_nodash_with_tz": start.strftime("%Y%m%dT%H%M%S+0000"),
            "run_id": f"scheduled__{start.isoformat()}",
        }
        self._run = runs.imagined(start) if runs else self._run

    def render(self, task: Any, name: str, value: Any) -> tuple[Any, list[tuple[str, list[str]]]]:
        """The value in the imagined run, and what that hides: see `Parts.choices`, and the run's inputs it read."""
        read: list[str] = []
        context = self._context(task, read)
        sources: list[str] = []
        self._each_template(task, value, lambda source: sources.append(source) if "{" in source else None)
        try:
            holder = types.SimpleNamespace(**{name: value})
            task._do_render_template_fields(holder, [name], context, self._environment, set())
            rendered = getattr(holder, name)
        except Exception:
            rendered = Unrendered(self._each_template(task, value, lambda s: self._parts.partly_rendered(s, context)))
        hidden = [choice for source in sources for choice in self._parts.choices(source, context)]
        return rendered, hidden + [(text, []) for text in dict.fromkeys(read)]

    def _each_template(self, task: Any, value: Any, change: Callable[[str], Any], depth: int = 0) -> Any:
        """A copy of the value, with `change` made to the text of each template that Airflow would render in it."""

        def inner(item: Any) -> Any:
            return self._each_template(task, item, change, depth + 1) if depth < 20 else item

        if isinstance(value, str):
            if not value.endswith(tuple(task.template_ext)):
                return change(value)
            # A file's name is looked up as it stands.
            return change(self._parts.file(value)) or value
        if isinstance(value, dict):
            return {key: inner(item) for key, item in value.items()}
        if type(value) in (list, tuple, set):
            return type(value)(map(inner, value))
        nested = getattr(type(value), "template_fields", None) or attributes(value).get("template_fields")
        if isinstance(nested, (list, tuple)) and not hasattr(type(value), "execute"):
            return {**attributes(value), **{field: inner(getattr(value, field, None)) for field in nested}}
        return value

    def _context(self, task: Any, read: list[str]) -> dict[str, Any]:
        def xcom_pull(
            task_ids: Any = None,
            dag_id: Any = None,
            key: Any = "return_value",
            include_prior_dates: Any = False,
            **others: Any,
        ) -> Any:
            if isinstance(task_ids, (list, tuple)):
                return [xcom_pull(task_id, dag_id, key, include_prior_dates, **others) for task_id in task_ids]
            if self._is_real and not task_ids and not is_airflow_2():
                return None  # Airflow 3 looks only at the task that pulls
            given = sorted({**others, "include_prior_dates": include_prior_dates or None}.items())
            options = "".join(f", {name}={value!r}" for name, value in given if value is not None)
            source = task_reference(dag_id or task.dag_id, task_ids) if task_ids else f"any task of {dag_id or 'it'}"
            read.append(f"<{key} of {source}{options}>")
            return Json(read[-1])

        ids = {"dag_id": task.dag_id, "task_id": task.task_id, "try_number": 1, "map_index": -1, "log_url": "<log_url>"}
        instance = _Record(
            **self._run, **ids, xcom_pull=xcom_pull, get_template_context=lambda *args, **kwargs: dict(context)
        )
        context: dict[str, Any] = {
            **self._run,
            **_accessors(),
            "dag": self._dag,
            "task": task,
            "ti": instance,
            "task_instance": instance,
            "task_instance_key_str": f"{task.dag_id}__{task.task_id}__{self._run['ds_nodash']}",
            "dag_run": _Record(**self._run, dag_id=task.dag_id, conf=_Conf({}, read), **_SCHEDULED),
            "params": _Conf({**values_of(self._dag.params), **values_of(task.params)}, read),
            "test_mode": False,
        }
        return context


_compiled: dict[tuple[Any, ...], Any] = {}


def _compiling_once(environment: Any) -> Any:
    """A factory's DAGs have the same thousands of texts, and Jinja takes a millisecond to compile each."""
    plain = (value for value in vars(environment).values() if isinstance(value, (str, bool, type(None))))
    settings = (type(environment), *plain, *environment.extensions, *environment.filters.items(), environment.finalize)
    key, compile_anew = _compiled.setdefault(settings, len(_compiled)), type(environment).compile

    def compile_once(source: Any, *where: Any, **options: Any) -> Any:
        if not isinstance(source, str) or options:
            return compile_anew(environment, source, *where, **options)
        if (key, source, *where) not in _compiled:
            _compiled[(key, source, *where)] = compile_anew(environment, source, *where)
        return _compiled[(key, source, *where)]

    environment.compile = compile_once
    return environment


def values_of(params: Any) -> dict[str, Any]:
    return dict(params.dump() if hasattr(params, "dump") else params or {})


class _Accessor:
    """Before 2.2.3, Airflow defines `var.value` and its like inside a method that needs a real run."""

    def __init__(self, get: Any) -> None:
        self.get = get

    def __getattr__(self, key: str) -> Any:
        return self.get(key)


@functools.lru_cache(maxsize=None)
def _accessors() -> dict[str, Any]:
    with contextlib.suppress(Exception):
        find("airflow.plugins_manager:integrate_macros_plugins")()
    macros = find("airflow.sdk.execution_time.macros", "airflow.macros")
    module = find("airflow.sdk.execution_time.context", "airflow.utils.context")
    kinds = {"value": False, "json": True}
    if module:
        var = {kind: module.VariableAccessor(deserialize_json=decode) for kind, decode in kinds.items()}
        return {"macros": macros, "var": var, "conn": module.ConnectionAccessor()}
    get = find("airflow.models:Variable").get
    var = {kind: _Accessor(functools.partial(get, deserialize_json=decode)) for kind, decode in kinds.items()}
    return {"macros": macros, "var": var}
