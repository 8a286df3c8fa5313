"""Finds the calls and decorators that build sensors, with all that they are given."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from dagfix.analysis.airflow.api import decorator_name
from dagfix.analysis.airflow.dags import Dags, Owners
from dagfix.analysis.flow.mappings import Entries, Mappings, either, merged
from dagfix.analysis.flow.values import follow
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    call_of,
    function_around,
    keyword,
    last_name,
    module_of,
    parent,
    string_value,
    symbol_of,
)
from dagfix.catalog import ClassProfile

_DECORATORS = ("sensor", "sensor_task")


@dataclass(frozen=True)
class Sensor:
    node: ast.expr
    """The call or decorator that takes the new arguments."""
    name: str
    profile: ClassProfile | None
    """None for a class of an unknown library that is only named like a sensor."""
    definition: ast.ClassDef | Function | None
    """The project's own class, or the function under `@task.sensor`."""
    given: Entries
    settings: Entries
    """What is given, over the `default_args` in force."""
    inputs: tuple[ast.expr, ...]
    """What the function under `@task.sensor` is called with."""
    dags: Owners
    tasks: int
    """How many it builds at least."""


def sensors_in(project: Project) -> Iterator[tuple[str, Sensor]]:
    """Each with the subject of its change."""
    others: set[str] = set()
    for module in project.modules.values():
        for subject, (node, imported) in module.fact(_candidates).items():
            if imported in others:
                continue
            if isinstance(function := parent(node), Function) and node in function.decorator_list:
                sensor = _decorated(project, node, function)
            elif isinstance(node, ast.Call) and _may_be_sensor(project, _class_called(project, node)):
                sensor = _constructed(project, node)
            else:
                others.update(filter(None, [imported]))
                continue
            if sensor:
                yield subject, sensor


def _candidates(module: Module) -> dict[str, tuple[ast.expr, str]]:
    """Each with the import that it calls, so that one look at that serves every file."""
    decorators = (decorator for function in module.functions for decorator in function.decorator_list)
    labels = {node: "sensor" for node in decorators if last_name(getattr(node, "func", node)) in _DECORATORS}
    for call in module.nodes(ast.Call):
        name = last_name(call.func)
        if name[:1].isupper() or any(given.arg in ("task_id", None) for given in call.keywords):
            labels.setdefault(call, f"{name} {string_value(keyword(call, 'task_id')) or ''}")
    found = {}
    seen: Counter[str] = Counter()
    for node in sorted(labels, key=lambda node: (node.lineno, node.col_offset)):
        seen[labels[node]] += 1
        if not _has_both(node):
            found[f"{labels[node]} {seen[labels[node]]}"] = node, _import_called(node)
    return found


def _import_called(node: ast.expr) -> str:
    """Empty unless it calls a name that one absolute `from` import binds."""
    symbol = symbol_of(node.func) if isinstance(node, ast.Call) else None
    match symbol and symbol.bindings:
        case [ast.alias(name=name) as alias] if isinstance(source := parent(alias), ast.ImportFrom):
            return "" if source.level else f"{source.module}.{name}"
    return ""


def _has_both(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and bool(keyword(node, "mode") and keyword(node, "timeout"))


def _prepared(project: Project, call: ast.Call) -> ast.Call | None:
    """The `functools.partial(...)` that it calls."""
    made = follow(project.names, call.func)
    is_partial = isinstance(made, ast.Call) and made.args and project.names.qualified(made.func) == "functools.partial"
    return made if is_partial and isinstance(made, ast.Call) else None


def _class_called(project: Project, call: ast.Call) -> ast.expr:
    if isinstance(call.func, ast.Attribute) and call.func.attr == "partial":
        return call.func.value
    return prepared.args[0] if (prepared := _prepared(project, call)) else call.func


def _may_be_sensor(project: Project, callee: ast.expr) -> bool:
    profile = project.classes.profile(callee)
    if profile and profile.is_sensor:
        return "SubDagOperator" not in profile.lineage
    return last_name(callee).endswith("Sensor") and bool(
        not profile.complete if profile else project.names.qualified(callee)
    )


def _constructed(project: Project, call: ast.Call) -> Sensor | None:
    if not project.phases.parsing(call):
        return None
    mappings, callee = project.fact(Mappings), _class_called(project, call)
    profile, definition = project.classes.profile(callee), project.classes.definition(callee)
    given = mappings.keywords(_prepared(project, call) or call) | _positional(mappings, call) | mappings.keywords(call)
    for holder in mappings.provenance.holders(call):
        member = parent(holder)
        if not isinstance(member, ast.Attribute):
            continue
        if member.attr in ("execute", "poke"):
            return None  # other code runs it, so it is not a task
        if isinstance(member.ctx, ast.Store):
            given = either([given, given | Entries.of(member.attr, member)])
        elif last_name(call.func) == "partial" and (expansion := call_of(member)):
            given |= _expanded(mappings, expansion)
    known = profile if profile and profile.is_sensor else None
    return _sensor(project, call, last_name(callee), known, definition, [(call, given)])


def _positional(mappings: Mappings, call: ast.Call) -> Entries:
    """A class of the project may take any setting by position."""
    sites = mappings.provenance.sites
    constructors = sites.targets(call) if call.args else []
    if not constructors:
        return Entries()
    named = list(sites.arguments(constructors[0], call).items())[1:]
    starred = next((value for value in call.args if isinstance(value, ast.Starred)), None)
    return Entries(unreadable=starred) | merged(Entries.of(key, value) for key, value in named)


def _decorated(project: Project, decorator: ast.expr, function: Function) -> Sensor | None:
    is_sensor = decorator_name(project.names, decorator) in ("task.sensor", "sensor_task")
    if not is_sensor or not project.phases.parsing(decorator):
        return None
    mappings = project.fact(Mappings)
    own = mappings.keywords(decorator)
    calls = mappings.provenance.sites.calls(function)
    uses: list[tuple[ast.expr, Entries]] = [(call, own | mappings.overrides(call)) for call in calls or ()]
    profile = project.catalog.find("airflow.sensors.base.BaseSensorOperator")
    name = f"@task.sensor {function.name}"
    return _sensor(project, decorator, name, profile, function, uses or [(decorator, own)])


def _sensor(
    project: Project,
    node: ast.expr,
    name: str,
    profile: ClassProfile | None,
    definition: ast.ClassDef | Function | None,
    uses: list[tuple[ast.expr, Entries]],
) -> Sensor:
    dags, owners = project.fact(Dags), Owners()
    for use, given in uses:
        owners |= dags.dags(use, given)
    settings = either(dags.default_args(use, given) | given for use, given in uses)
    for store in module_of(node).fact(_stores_on_any_task):
        settings = either([settings, settings | Entries.of(store.attr, store)])
    tasks = sum(_times_run(project, use, ()) for use, _ in uses)
    calls = [use for use, _ in uses if use is not node and isinstance(use, ast.Call)]
    inputs = tuple(value for call in calls for value in (*call.args, *(given.value for given in call.keywords)))
    return Sensor(node, name, profile, definition, either(given for _, given in uses), settings, inputs, owners, tasks)


def _stores_on_any_task(module: Module) -> list[ast.Attribute]:
    """As in `for task in dag.tasks: task.retries = 3`, or `dag.get_task(name).retries = 3`."""
    found = []
    for node in module.nodes(ast.Attribute):
        if isinstance(node.ctx, ast.Store):
            symbol = symbol_of(node.value)
            source = parent(symbol.bindings[0]) if symbol else node
            parts = ast.walk(getattr(source, "iter", None) or getattr(source, "value", None) or node)
            found += (
                [node] if any(getattr(part, "attr", "") in ("tasks", "task_dict", "get_task") for part in parts) else []
            )
    return found


def _expanded(mappings: Mappings, call: ast.Call) -> Entries:
    """`expand` takes lists, which no setting is read through, so what it names counts as set to something unknown."""
    return Entries(unreadable=call) if last_name(call.func) == "expand_kwargs" else mappings.keywords(call)


def _times_run(project: Project, node: ast.AST, inner: tuple[Function, ...]) -> int:
    """Once for each way in which a helper is reached. A loop counts once."""
    function = function_around(node)
    if function is None or function in inner or len(inner) > 3:
        return 1
    calls = project.fact(Mappings).provenance.sites.calls(function) or ()
    return sum(_times_run(project, call, (*inner, function)) for call in calls if project.phases.parsing(call)) or 1
