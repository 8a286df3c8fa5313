"""Renders templated fields with Airflow's own code, for an imagined run. No task runs."""

from __future__ import annotations

import contextlib
import datetime
import functools
import re
import types
from typing import Any

from .airflow_api import find
from .encode import task_reference
from .placeholders import Json

_LOOK_UP = re.compile(r"\{\{(?:(?!\}\}).)*\b(?:var|conn)\b.*?\}\}")
_DATES = {
    "logical_date": 0,
    "execution_date": 0,
    "start_date": 1,
    "run_after": 1,
    "data_interval_start": 0,
    "data_interval_end": 1,
    "next_execution_date": 1,
    "prev_execution_date": -1,
    "prev_execution_date_success": -1,
    "prev_start_date_success": -1,
    "prev_data_interval_start_success": -1,
    "prev_data_interval_end_success": 0,
}
_DAYS = {"ds": 0, "next_ds": 1, "tomorrow_ds": 1, "prev_ds": -1, "yesterday_ds": -1}
_SCHEDULED = {"run_type": "scheduled", "external_trigger": False}


class Unrendered:
    """A template that needs more than the imagined run has, with only its look-ups filled in."""

    def __init__(self, template: Any) -> None:
        self.template = template


def stand_in_for_xcoms() -> None:
    kinds = [find("airflow.sdk:XComArg", "airflow.models.xcom_arg:XComArg")]
    for kind in filter(None, kinds):
        kinds += kind.__subclasses__()
        kind.resolve = lambda self, *args, **kwargs: self


class _Conf(dict):  # type: ignore[type-arg]
    def __missing__(self, key: str) -> Json:
        return Json(f"<conf {key}>")


class Renderer:
    def __init__(self, dag: Any) -> None:
        self._dag = dag
        self._environment = dag.get_template_env()
        start = find("pendulum").datetime(2024, 3, 5, 6, 7, 8)
        days = {name: start + datetime.timedelta(days=offset) for name, offset in _DAYS.items()}
        self._run = {
            **{name: start + datetime.timedelta(days=offset) for name, offset in _DATES.items()},
            **{name: day.strftime("%Y-%m-%d") for name, day in days.items()},
            **{f"{name}_nodash": day.strftime("%Y%m%d") for name, day in days.items()},
            "ts": start.isoformat(),
            "ts_nodash": start.strftime("%Y%m%dT%H%M%S"),
            "ts_nodash_with_tz": start.strftime("%Y%m%dT%H%M%S+0000"),
            "run_id": f"scheduled__{start.isoformat()}",
        }

    def render(self, task: Any, name: str, value: Any) -> Any:
        context = self._context(task)
        try:
            holder = types.SimpleNamespace(**{name: value})
            task._do_render_template_fields(holder, [name], context, self._environment, set())
            return getattr(holder, name)
        except Exception as error:
            # A file's name is looked up as it stands.
            is_file = type(error).__name__ == "TemplateNotFound"
            return Unrendered(value if is_file else self._fill_look_ups(value, context))

    def _fill_look_ups(self, value: Any, context: dict[str, Any]) -> Any:
        def filled(found: re.Match[str]) -> str:
            with contextlib.suppress(Exception):
                return str(self._environment.from_string(found.group()).render(context))
            return found.group()

        if isinstance(value, str):
            return _LOOK_UP.sub(filled, value)
        if isinstance(value, dict):
            return {key: self._fill_look_ups(item, context) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self._fill_look_ups(item, context) for item in value)
        return value

    def _context(self, task: Any) -> dict[str, Any]:
        def xcom_pull(task_ids: Any = None, dag_id: Any = None, key: Any = "return_value", **_: Any) -> Any:
            if isinstance(task_ids, (list, tuple)):
                return [xcom_pull(task_id, dag_id, key) for task_id in task_ids]
            source = task_reference(dag_id or task.dag_id, task_ids) if task_ids else "any task"
            return Json(f"<{key} of {source}>")

        ids = {"dag_id": task.dag_id, "task_id": task.task_id, "try_number": 1, "map_index": -1, "log_url": "<log_url>"}
        instance = types.SimpleNamespace(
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
            "dag_run": types.SimpleNamespace(**self._run, dag_id=task.dag_id, conf=_Conf(), **_SCHEDULED),
            "params": _Conf({**values_of(self._dag.params), **values_of(task.params)}),
            "test_mode": False,
        }
        return context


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
