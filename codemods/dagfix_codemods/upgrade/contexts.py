"""Where the project's Python code reads a key of a task's context. Use `project.fact(Contexts)`."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from dagfix.analysis.airflow.api import airflow_name, task_decorator
from dagfix.analysis.airflow.ids import Ids
from dagfix.analysis.airflow.task import Task
from dagfix.analysis.airflow.task_code import Code, entry_points, is_callback
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.graph import FlowGraph, same_value
from dagfix.analysis.flow.holders import End, Holder
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.strings import known_text
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import call_of, class_around, keyword, last_name, parent, string_value
from dagfix_codemods.upgrade.dags import dags_in
from dagfix_codemods.upgrade.keywords import values_under

_METHODS = ("execute", "execute_complete", "poke", "pre_execute", "post_execute", "choose_branch", "notify")
# Airflow gives these one argument by position, and then the keys of the context that they ask for.
_ASKING = ("execution_date_fn", "response_check", "response_filter")
_GETTERS = ("get_current_context", "get_template_context")


@dataclass(frozen=True)
class Entrance:
    """A place where Airflow hands the context to the project's code."""

    node: ast.AST
    """What holds the whole context; or a function, which gets each key that it has a parameter for."""
    dags: tuple[ast.expr | None, ...] = (None,)
    """None stands for any."""
    task: Task | None = None
    skipped: int = 0
    """The parameters that are filled by position."""


@dataclass
class Read:
    node: ast.AST
    """`context[key]`, `context.get(key)`, a parameter with the key's name, or what takes it from the whole dict."""
    dags: set[ast.expr | None] = field(default_factory=set)
    is_sure: bool = True
    """If not, it reads something whose origin cannot be seen."""
    is_shared: bool = False
    """On another path it gets a value of the project's own."""


class Contexts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._graph = project.fact(FlowGraph)
        self._mappings = project.fact(Mappings)
        self._modules = [module for module in project.modules.values() if project.may_change(module.path)]
        self.reads = cache(self._reads)

    def _reads(self, key: str) -> list[Read]:
        modules = [module for module in self._modules if key in module.text]
        if not modules:
            return []
        found: dict[ast.AST, Read] = {}
        own = set(self._taken(list(self._own_entries(modules, key)), key))
        for entrance in self._entrances:
            nodes = list(self._taken(list(_starts(entrance, key)), key))
            is_given = self._is_given(entrance, key) if nodes else False
            own.update(nodes if is_given is not False else ())
            for node in nodes if not is_given else ():
                found.setdefault(node, Read(node)).dags.update(entrance.dags)
        for node in (node for module in modules for node in _lookups(module, key)):
            if node not in found and node not in own and self._comes_from_outside(owner_of(node)):
                found[node] = Read(node, {None}, is_sure=False)
        for read in found.values():
            read.is_shared = read.node in own
        return list(found.values())

    def _taken(self, holders: list[Holder], key: str) -> Iterator[ast.AST]:
        """Where the value first comes out of its dict. What the code then does with it is its own affair."""
        seen = set(holders)
        for holder in holders:
            if not holder.path:
                yield from [holder.node] if names_key(holder.node, key) else ()
                continue
            if holder.path == (key,) and self._reads_in_another_way(holder.node, key):
                yield parent(holder.node) or holder.node
            for step in self._graph.steps(holder):
                if isinstance(step, End) and step.name == key and step.call and last_name(step.call.func) == "format":
                    yield step.call
                new = [one for one in (step.beyond if isinstance(step, End) else [step]) if one not in seen]
                seen.update(new)
                holders += new

    def _reads_in_another_way(self, mapping: ast.AST, key: str) -> bool:
        """A test with `in`, a pattern that the dict fills, or a key that is not written in the look-up."""
        names, outer = self._project.names, parent(mapping)
        match outer:
            case ast.Compare(left=given, ops=[ast.In() | ast.NotIn()]) if given is not mapping:
                return key in self._project.fact(Ids).texts(given)
            case ast.BinOp(left=pattern, op=ast.Mod()):
                return f"%({key})" in known_text(names, pattern)
            case ast.Call(func=ast.Attribute(value=pattern, attr="format_map")):
                return f"{{{key}" in known_text(names, pattern).replace("{{", "")
            case ast.Subscript(slice=given, ctx=ast.Load()) if given is not mapping:
                return not isinstance(given, ast.Constant) and key in self._project.fact(Ids).texts(given)
            case ast.Attribute(attr="get" | "pop") if (call := call_of(outer)) and call.args:
                given = call.args[0]
                return not isinstance(given, ast.Constant) and key in self._project.fact(Ids).texts(given)
        return False

    def _own_entries(self, modules: list[Module], key: str) -> Iterator[Holder]:
        """Each dict and parameter that the project's code itself gives a value under the key."""
        for module in modules:
            is_test = self._project.layout.is_test(module.path) and module.path not in self._project.parsed_files
            for value in values_under(module, key) if not is_test else ():
                start = statement.targets[0] if isinstance(statement := parent(value), ast.Assign) else value
                for step in self._graph.steps(Holder(start)):
                    yield from step.beyond if isinstance(step, End) else [step]

    def _is_given(self, entrance: Entrance, key: str) -> bool | None:
        """Whether the task's own arguments take the key's place. None if they may."""
        task, code = entrance.task, entrance.node
        if task is None or not isinstance(code, Code):
            return False
        if task.function:
            calls = [call for call in task.calls if last_name(call.func) != "override"]
            given = [self._mappings.keywords(call) for call in calls]
            by_position = max((len(call.args) for call in calls), default=0)
        else:
            given = [self._mappings.nested(task.settings, "op_kwargs")] if "op_kwargs" in task.settings.values else []
            listed = (value for one in task.settings.values.get("op_args", ()) for value in self._mappings.values(one))
            by_position = max((len(getattr(value, "elts", ())) for value in listed), default=0)
        filled = [parameter.arg for parameter in _positional(code)[:by_position]]
        if key in filled or any(key in entries.certain for entries in given):
            return True
        return None if any(key in entries.values for entries in given) else False

    def _comes_from_outside(self, node: ast.expr) -> bool:
        return any(isinstance(origin, ast.arg) for origin, _ in self._graph.origins(node))

    @cached_property
    def _entrances(self) -> list[Entrance]:
        found = [entrance for module in self._modules for entrance in self._of_tasks(module)]
        known = {entrance.node for entrance in found}
        others = (entrance for module in self._modules for entrance in self._of_definitions(module))
        return found + [entrance for entrance in others if entrance.node not in known]

    def _of_tasks(self, module: Module) -> Iterator[Entrance]:
        for task in self._project.fact(Tasks).in_module(module):
            dags = (*task.dags.found, *([None] if task.dags.unknown or not task.dags.found else []))
            for entry in entry_points(task):
                if entry.code and (entry.role == "python_callable" or entry.role in _ASKING):
                    yield Entrance(
                        entry.code, dags, task if entry.role == "python_callable" else None, entry.role in _ASKING
                    )
                elif entry.code and (is_callback(entry.role) or entry.role in _METHODS):
                    yield from (Entrance(parameter, dags) for parameter in _context_parameter(entry.code))
        for dag in dags_in(self._project, module):
            given = self._mappings.keywords(dag).values
            written = (
                value
                for name in given
                if name in ("on_success_callback", "on_failure_callback")
                for value in given[name]
            )
            for value in (value for one in written for value in self._mappings.values(one)):
                codes = (code for item in getattr(value, "elts", [value]) for code in self._mappings.values(item))
                yield from (
                    Entrance(one, (dag,))
                    for code in codes
                    if isinstance(code, Code)
                    for one in _context_parameter(code)
                )

    def _of_definitions(self, module: Module) -> Iterator[Entrance]:
        """Also of those that no task of the project is seen to use."""
        names = self._project.names
        for function in module.functions:
            owner = class_around(function)
            if task_decorator(names, function):
                yield Entrance(function)
            elif owner and function.name in _METHODS and self._is_run_by_airflow(owner):
                yield from map(Entrance, _context_parameter(function))
        for call in module.nodes(ast.Call):
            if last_name(call.func) in _GETTERS:
                yield Entrance(call)
            elif last_name(call.func) == "__init__" and (written := keyword(call, "python_callable")):
                yield from (Entrance(code) for code in self._mappings.values(written) if isinstance(code, Code))

    def _is_run_by_airflow(self, definition: ast.ClassDef) -> bool:
        profile = self._project.classes.own_profile(definition)
        bases = (base for owner in self._graph.sites.lineage(definition) for base in owner.bases)
        return bool(profile and profile.is_operator) or any(airflow_name(self._project.names, base) for base in bases)

    def holders(self, key: str) -> dict[ast.AST, Read]:
        """Every expression that may be the context's value for a key, such as its `ti`."""
        reads = (read for read in self.reads(key) if names_key(read.node, key))
        trails = ((read, self._graph.trail(read.node, onward=same_value)) for read in reads)
        return {holder.node: read for read, trail in trails for holder in trail.holders if not holder.path}


def _starts(entrance: Entrance, key: str) -> Iterator[Holder]:
    code = entrance.node
    if not isinstance(code, Code):
        yield Holder(code, (key,))
    elif named := [one for one in (*_positional(code)[entrance.skipped :], *code.args.kwonlyargs) if one.arg == key]:
        yield Holder(named[0])
    elif code.args.kwarg:
        yield Holder(code.args.kwarg, (key,))


def _positional(code: Code) -> list[ast.arg]:
    is_method = (
        isinstance(code, Function)
        and class_around(code)
        and [one.arg for one in code.args.args[:1]] in (["self"], ["cls"])
    )
    return [*code.args.posonlyargs, *code.args.args][bool(is_method) :]


def _context_parameter(code: Code) -> list[ast.arg]:
    """Behind a `functools.partial` it need not be the first."""
    parameters = _positional(code)
    return [one for one in parameters if one.arg == "context"] or parameters[:1]


def names_key(node: ast.AST, key: str) -> bool:
    match node:
        case ast.arg(arg=name):
            return name == key
        case ast.Subscript(slice=given) | ast.Call(func=ast.Attribute(attr="get" | "pop"), args=[given, *_]):
            return string_value(given) == key
    return False


def _lookups(module: Module, key: str) -> Iterator[ast.Subscript | ast.Call]:
    for node in module.nodes(ast.Constant):
        outer = parent(node)
        is_read = isinstance(outer, ast.Call) or isinstance(getattr(outer, "ctx", None), ast.Load)
        if node.value == key and is_read and isinstance(outer, ast.Subscript | ast.Call) and names_key(outer, key):
            yield outer


def owner_of(lookup: ast.Subscript | ast.Call) -> ast.expr:
    """The dict that it looks into."""
    holder = lookup.func if isinstance(lookup, ast.Call) else lookup
    assert isinstance(holder, ast.Attribute | ast.Subscript)
    return holder.value
