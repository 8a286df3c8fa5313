"""Finds the calls and decorators that build sensors, with all that they are given."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from dagfix.analysis.airflow_api import decorator_name
from dagfix.analysis.dags import Dags, Owners
from dagfix.analysis.mappings import Entries, Mappings, either
from dagfix.analysis.module import Module
from dagfix.analysis.project import Project
from dagfix.analysis.scopes import Function
from dagfix.analysis.tree import call_of, function_around, keyword, last_name, parent, string_value
from dagfix.analysis.values import follow
from dagfix.catalog import ClassProfile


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
    dags: Owners
    tasks: int
    """How many it builds at least."""


def sensors_in(project: Project) -> Iterator[tuple[str, Sensor]]:
    """Each with the subject of its change."""
    for module in project.modules.values():
        for subject, node in module.fact(_candidates).items():
            outer = parent(node)
            is_decorator = isinstance(outer, Function) and node in outer.decorator_list
            if sensor := (_decorated if is_decorator else _constructed)(project, node):
                yield subject, sensor


def _candidates(module: Module) -> dict[str, ast.expr]:
    calls = [call for call in module.nodes(ast.Call) if any(given.arg in ("task_id", None) for given in call.keywords)]
    decorators = [decorator for function in module.functions for decorator in function.decorator_list]
    named = [node for node in decorators if last_name(node.func if isinstance(node, ast.Call) else node) == "sensor"]
    found = {}
    seen: Counter[str] = Counter()
    for node in sorted({*calls, *named}, key=lambda node: (node.lineno, node.col_offset)):
        label = "sensor" if node in named else _label(node)
        seen[label] += 1
        if not _has_both(node):
            found[f"{label} {seen[label]}"] = node
    return found


def _label(call: ast.expr) -> str:
    assert isinstance(call, ast.Call)
    task_id = keyword(call, "task_id")
    return f"{last_name(call.func)} {string_value(task_id) or ''}"


def _has_both(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and bool(keyword(node, "mode") and keyword(node, "timeout"))


def _constructed(project: Project, call: ast.expr) -> Sensor | None:
    assert isinstance(call, ast.Call)
    names, mappings = project.names, project.fact(Mappings)
    callee, prepared = call.func, follow(names, call.func)
    is_prepared = isinstance(prepared, ast.Call) and names.qualified(prepared.func) == "functools.partial"
    if is_mapped := isinstance(callee, ast.Attribute) and callee.attr == "partial":
        callee = callee.value
    elif is_prepared and isinstance(prepared, ast.Call) and prepared.args:
        callee = prepared.args[0]
    profile = project.classes.profile(callee)
    if profile is None or not profile.is_sensor:
        is_unknown = not profile.complete if profile else names.qualified(callee)
        if not is_unknown or not last_name(callee).endswith("Sensor"):
            return None
        profile = None
    if (profile and "SubDagOperator" in profile.lineage) or not project.phases.parsing(call):
        return None
    given = mappings.keywords(prepared if is_prepared else call) | mappings.keywords(call)
    for holder in mappings.provenance.holders(call):
        member = parent(holder)
        if not isinstance(member, ast.Attribute):
            continue
        if member.attr in ("execute", "poke"):
            return None  # other code runs it, so it is not a task
        if isinstance(member.ctx, ast.Store):
            given = either([given, given | Entries.of(member.attr, member)])
        elif is_mapped and (expansion := call_of(member)):
            given |= _expanded(mappings, expansion)
    return _sensor(project, call, last_name(callee), profile, project.classes.definition(callee), [(call, given)])


def _decorated(project: Project, decorator: ast.expr) -> Sensor | None:
    function, mappings = parent(decorator), project.fact(Mappings)
    assert isinstance(function, Function)
    if decorator_name(project.names, decorator) != "task.sensor" or not project.phases.parsing(decorator):
        return None
    own = mappings.keywords(decorator)
    calls = mappings.provenance.sites.calls(function)
    uses: list[tuple[ast.expr, Entries]] = [(call, own | _overrides(mappings, call)) for call in calls or ()]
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
    tasks = sum(_times_run(project, use, ()) for use, _ in uses)
    return Sensor(node, name, profile, definition, either(given for _, given in uses), settings, owners, tasks)


def _expanded(mappings: Mappings, call: ast.Call) -> Entries:
    """`expand` takes lists, which no setting is read through, so what it names counts as set to something unknown."""
    return Entries(unreadable=call) if last_name(call.func) == "expand_kwargs" else mappings.keywords(call)


def _overrides(mappings: Mappings, call: ast.expr) -> Entries:
    """Of `f.override(...)(...)`. What the function itself is called with is no setting."""
    if isinstance(call, ast.Attribute):
        return _overrides(mappings, call.value)
    if not isinstance(call, ast.Call):
        return Entries()
    return _overrides(mappings, call.func) | (
        mappings.keywords(call) if last_name(call.func) == "override" else Entries()
    )


def _times_run(project: Project, node: ast.AST, inner: tuple[Function, ...]) -> int:
    """Once for each way in which a helper is reached. A loop counts once."""
    function = function_around(node)
    if function is None or function in inner or len(inner) > 3:
        return 1
    calls = project.fact(Mappings).provenance.sites.calls(function) or ()
    return sum(_times_run(project, call, (*inner, function)) for call in calls if project.phases.parsing(call)) or 1
