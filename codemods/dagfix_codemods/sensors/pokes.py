"""The project's own code that a poke may run, and what that code is given."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import is_inside
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.sensors.sites import Sensor

Code = Function | ast.Lambda

_NOT_FOR_POKES = frozenset({"dag", "task_group", "default_args", "start_date", "end_date", "doc", "doc_md", "sla"})


@dataclass(frozen=True)
class Poke:
    arguments: list[ast.expr]
    entries: list[Code]
    """What Airflow calls."""
    reached: list[Code]
    methods: list[Function]
    """All those of the sensor's class."""

    def runs(self, node: ast.AST) -> bool:
        return any(is_inside(node, code) for code in self.reached)


def poke_of(project: Project, sensor: Sensor) -> Poke:
    sites = project.fact(Mappings).provenance.sites
    given = [(key, value) for key, values in sensor.given.values.items() for value in values]
    given += [("python_callable", value) for value in sensor.settings.values.get("python_callable", ())]
    methods: list[Function] = []
    if isinstance(sensor.definition, ast.ClassDef):
        members = (member for owner in sites.lineage(sensor.definition) for member in owner.body)
        methods = [member for member in members if isinstance(member, Function)]
        passed = (part for calls in sites.base_calls(sensor.definition) for call in calls for part in call.keywords)
        given += [(part.arg, part.value) for part in passed if part.arg]
    given = [(key, value) for key, value in given if key not in _NOT_FOR_POKES and not key.endswith("_callback")]
    entries = [code for key, value in given for code in _callables(project, key, value)]
    entries += [sensor.definition] if isinstance(sensor.definition, Function) else []
    entries += [method for method in methods if method.name == "poke"]
    arguments = [*(value for _, value in given), *sensor.inputs]
    return Poke(arguments, entries, _reached(project, entries, arguments), methods)


def run_by(code: Code) -> Iterator[ast.AST]:
    """Every node of its body."""
    for part in code.body if isinstance(code.body, list) else [code.body]:
        yield from ast.walk(part)


def ingredients(project: Project, roots: Iterable[ast.AST]) -> Iterator[ast.Call]:
    """The calls on which the values of the expressions depend."""
    mappings = project.fact(Mappings)
    pending = list(roots)
    seen = set(pending)
    for node in pending:
        if isinstance(node, Code | ast.ClassDef) or not hasattr(node, "parent"):
            continue
        if isinstance(node, ast.Call):
            yield node
            if (project.names.qualified(node.func) or "").startswith("airflow.") or project.classes.operator_built(
                node
            ):
                continue  # a DAG or another task, of which only a name is taken
        values = mappings.values(node)
        parts = [part for part in (values if values != [node] else ast.iter_child_nodes(node)) if part not in seen]
        seen.update(parts)
        pending += parts


def _callables(project: Project, key: str, written: ast.expr) -> Iterator[Code]:
    mappings = project.fact(Mappings)
    for value in mappings.values(written):
        if isinstance(value, Code):
            yield value
        elif isinstance(value, ast.Call) and project.names.qualified(value.func) == "functools.partial" and value.args:
            yield from _callables(project, key, value.args[0])
        elif isinstance(value, ast.expr) and (methods := mappings.provenance.sites.methods(value, "__call__")):
            yield from methods
        elif key == "python_callable" and not (
            isinstance(value, ast.expr) and mappings.provenance.is_well_known(value)
        ):
            raise Blocked.at(value, "its callable cannot be read", "set the mode if it keeps no state between pokes")


def _reached(project: Project, entries: list[Code], arguments: list[ast.expr]) -> list[Code]:
    """Whatever is named counts as called: it may be a property, or be handed to `map`."""
    objects = (
        [call for call in ingredients(project, arguments) if project.classes.definition(call.func)] if entries else []
    )
    found = list(dict.fromkeys(entries))
    for code in found:
        decorators = [node for decorator in getattr(code, "decorator_list", ()) for node in ast.walk(decorator)]
        for node in (*decorators, *run_by(code)):
            named = dict.fromkeys(_named(project, node, objects))
            found += [target for target in named if isinstance(target, Code) and target not in found]
    return found


def _named(project: Project, node: ast.AST, objects: list[ast.Call]) -> Iterator[ast.AST]:
    mappings = project.fact(Mappings)
    sites = mappings.provenance.sites
    if isinstance(node, ast.Call):
        yield from sites.targets(node)
    elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
        yield from mappings.values(node)
    if isinstance(node, ast.Attribute):
        owners = [node.value] if self_class(node.value) else [*mappings.values(node.value), *objects]
        yield from (
            found for owner in owners if isinstance(owner, ast.expr) for found in sites.methods(owner, node.attr)
        )
