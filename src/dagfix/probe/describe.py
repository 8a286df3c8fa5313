"""Describes loaded DAGs as plain data, for comparison with another load."""

from __future__ import annotations

import time
from typing import Any

from . import scratch
from .airflow_api import subdag_of
from .encode import Encoder, attributes, is_plain
from .forks import Message
from .portable import DAG_SETTINGS, TASK_SETTINGS, PortableEncoder, Runs, settings_of
from .reach import Reach
from .render import Renderer, Unrendered, stand_in_for_xcoms, values_of

# Where a task stands is described separately. The rest is Airflow's bookkeeping.
_TASK_STRUCTURE = {
    *("task_id", "label", "dag", "task_group", "upstream_task_ids", "downstream_task_ids", "subdag"),
    *("log", "logger_name", "partial_kwargs", "expand_input", "op_kwargs_expand_input", "default_args", "deps"),
}
# `default_args` is compared where it takes effect, as rendered.
_DAG_STRUCTURE = {
    *("dag_id", "task_dict", "task_group", "task_count", "default_args", "partial", "safe_dag_id"),
    *("log", "logger_name", "last_loaded", "fileloc", "relative_fileloc", "full_filepath", "parent_dag"),
}
# Two Pythons compile a function differently, so across versions no code is compared.
_PORTABLE: Message = {"is_portable": True, "hidden": {}, "reads": {}, "code": {}}
_AIRFLOWS_OWN = ("_BaseOperator__", "_MappedOperator__", "_DAG__", "_LoggingMixin__")


def facts(dag: Any) -> Message:
    ended = dag.end_date and dag.end_date.timestamp() < time.time()
    return {
        "dag_id": dag.dag_id,
        "tasks": len(dag.tasks),
        "paused_on_creation": dag.is_paused_upon_creation is True,
        "ended": dag.end_date.strftime("%Y-%m-%d") if ended else None,
    }


def describe(dags: list[Any], across_versions: bool) -> Message:
    stand_in_for_xcoms()
    if across_versions:
        return {dag.dag_id: _portable_dag(dag) for dag in dags}
    reach = Reach()
    return {dag.dag_id: _dag(dag, reach) for dag in dags}


def _dag(dag: Any, reach: Reach) -> Message:
    encoder, renderer = Encoder(), Renderer(dag)
    fields = {name: encoder.encode(value) for name, value in _settings(dag, _DAG_STRUCTURE).items()}
    tasks = {task.task_id: _task(task, renderer, reach) for task in dag.tasks}
    return {"dag_id": dag.dag_id, "fields": fields, "hidden": {}, "tasks": tasks, **reach.of(encoder.code)}


def _settings(owner: Any, structure: set[str]) -> dict[str, Any]:
    held = sorted(attributes(owner).items())
    named = {name.lstrip("_"): value for name, value in held if not name.startswith(_AIRFLOWS_OWN)}
    return {name: value for name, value in named.items() if name not in structure}


def _task(task: Any, renderer: Renderer, reach: Reach) -> Message:
    encoder = Encoder()
    encoder.code.append(type(task))
    values, templated = _arguments(task)
    results = {name: renderer.render(task, name, values[name]) for name in templated}
    rendered = {name: value for name, (value, _) in results.items()}
    params = {f"params[{key!r}]": value for key, value in values_of(values.pop("params", None)).items()}
    fields = {}
    for name, value in {**values, **params, **rendered}.items():
        encoder.marks_json = name in ("op_args", "op_kwargs")  # other arguments mostly have to be strings
        fields[name] = encoder.encode(value)
    operator_class = getattr(task, "operator_class", type(task))
    groups = groups_around(task)
    fields["class"] = encoder.encode(operator_class) if isinstance(operator_class, type) else ""
    for depth, group in enumerate(group for group in groups if hasattr(group, "_expand_input")):
        fields[f"expand(group {depth + 1})"] = encoder.encode(group._expand_input.value)
    subdag = subdag_of(task)
    return {
        **_place(task, values),
        "fields": fields,
        "unrendered": [name for name, value in rendered.items() if isinstance(value, Unrendered)],
        "hidden": {name: hidden for name, (_, hidden) in results.items() if hidden},
        "subdag": subdag and _dag(subdag, reach),
        **reach.of(encoder.code),
    }


def _place(task: Any, values: dict[str, Any]) -> Message:
    """What the task is, and where it stands."""
    groups, operator_class = groups_around(task), getattr(task, "operator_class", type(task))
    return {
        "operator": task.task_type,
        "classes": [kind.__name__ for kind in getattr(operator_class, "__mro__", ())],
        "upstream": sorted(task.upstream_task_ids),
        "group": groups[-1].group_id if groups else None,
        "labels": [*(group.label for group in groups), _own_id(task, groups)],
        "dates": [date and date.timestamp() for date in (task.start_date, task.end_date)],
        "waits_for": _external_tasks(values),
    }


def _portable_dag(dag: Any, runs: Runs | None = None) -> Message:
    """A SubDAG runs when its parent does, whose `runs` it gets."""
    encoder, runs = PortableEncoder(), runs or Runs(dag)
    settings = {**settings_of(dag, DAG_SETTINGS), "params": values_of(dag.params)}
    fields = {"next runs": runs.next(), **{name: encoder.setting(name, value) for name, value in settings.items()}}
    tasks = {task.task_id: _portable_task(task, Renderer(dag, runs), runs) for task in dag.tasks}
    return {"dag_id": dag.dag_id, "fields": fields, "tasks": tasks, **_PORTABLE}


def _portable_task(task: Any, renderer: Renderer, runs: Runs) -> Message:
    encoder, (values, templated), subdag = PortableEncoder(), _arguments(task), subdag_of(task)
    rendered = {name: renderer.render(task, name, values[name])[0] for name in templated}
    settings = settings_of(task, TASK_SETTINGS, getattr(task, "partial_kwargs", None))
    fields = {name: encoder.setting(name, value) for name, value in settings.items() if name not in rendered}
    fields.update({f"rendered {name}": encoder.setting(name, value) for name, value in rendered.items()})
    # What one version renders, another may hold as it is.
    plain = {name: value for name, value in values.items() if name not in rendered and is_plain(value)}
    return {
        **_place(task, values),
        "fields": fields,
        "others": {name: encoder.setting(name, value) for name, value in plain.items()},
        "unrendered": [name for name, value in rendered.items() if isinstance(value, Unrendered)],
        "subdag": subdag and _portable_dag(subdag, runs),
        **_PORTABLE,
    }


def _arguments(task: Any) -> tuple[dict[str, Any], list[str]]:
    """What the task holds, and the names of those that Airflow renders."""
    values = _settings(task, _TASK_STRUCTURE)
    templated = [name for name in task.template_fields if isinstance(name, str)]
    if hasattr(task, "partial_kwargs"):
        values.update({name: value for name, value in task.partial_kwargs.items() if name not in _TASK_STRUCTURE})
        templated = [name for name in templated if name in values]
        for attribute in ("expand_input", "op_kwargs_expand_input"):
            expanded = getattr(getattr(task, attribute, None), "value", {})
            for name, value in expanded.items() if isinstance(expanded, dict) else [("kwargs", expanded)]:
                values[f"expand({name})"] = value
                if attribute.startswith("op_kwargs") or name in ("kwargs", *task.template_fields):
                    templated.append(f"expand({name})")
        return values, templated
    templated = [name for name in templated if hasattr(task, name)]
    raw = {name: getattr(task, name) for name in templated}
    if not any(scratch.relative(getattr(_code_of(kind), "co_filename", "<")) for kind in type(task).__mro__):
        # Airflow's own operators keep private copies of templates, to render them again.
        copies = {id(value) for value in raw.values() if value and isinstance(value, (str, list, dict))}
        private = {name.lstrip("_") for name in attributes(task) if name.startswith("_")}
        values = {name: value for name, value in values.items() if not (name in private and id(value) in copies)}
    values = {name: value for name, value in values.items() if f"_{name}" not in raw}
    return {**values, **raw}, templated


def _external_tasks(values: dict[str, Any]) -> list[str] | None:
    """For an ExternalTaskSensor: the DAG's id, and then those of its tasks."""
    task_ids = values.get("external_task_ids") or [values.get("external_task_id")]
    dag_id = values.get("external_dag_id")
    listed = isinstance(dag_id, str) and isinstance(task_ids, (list, tuple))
    return [str(dag_id), *(str(task_id) for task_id in task_ids if task_id)] if listed else None


def _code_of(kind: type) -> Any:
    function = vars(kind).get("__init__")
    return getattr(getattr(function, "__wrapped__", function), "__code__", None)


def groups_around(task: Any) -> list[Any]:
    groups: list[Any] = []
    group = getattr(task, "task_group", None)
    while group is not None and group.group_id is not None:
        groups.insert(0, group)
        group = getattr(group, "parent_group", None) or getattr(group, "_parent_group", None)
    return groups


def _own_id(task: Any, groups: list[Any]) -> str:
    prefix = f"{groups[-1].group_id}." if groups else ""
    return str(task.task_id[len(prefix) :] if task.task_id.startswith(prefix) else task.task_id)
