"""Which DAG and TaskGroups a task belongs to, and what they give it.

Use `project.fact(Dags)`. A DAG or a group is the `DAG(...)` or `TaskGroup(...)` call that makes it, or its `@dag` or
`@task_group` decorator. A task is the call that builds it.
"""

import ast
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, reduce
from itertools import takewhile
from typing import Literal

from dagfix.analysis.airflow.api import airflow_name, decorator_name
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.flow.durations import DAY, cron_interval, seconds
from dagfix.analysis.flow.mappings import Entries, Mappings, either
from dagfix.analysis.flow.values import constant, follow
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    ancestors,
    argument,
    is_inside,
    keyword,
    last_name,
    parent,
    string_value,
    symbol_of,
)

Kind = Literal["DAG", "TaskGroup"]

_DECORATORS = {"DAG": "dag", "TaskGroup": "task_group"}
_SCHEDULES = ("schedule", "schedule_interval", "timetable")
_UNTIMED = ("Dataset", "Asset", "DatasetAlias", "AssetAlias", "DatasetAll", "DatasetAny", "AssetAll", "AssetAny")
_UNTIMED_TABLES = ("NullTimetable", "OnceTimetable", "ContinuousTimetable")


@dataclass(frozen=True)
class Owners:
    """The DAGs, or the innermost groups, that something may belong to."""

    found: tuple[ast.expr, ...] = ()
    may_be_none: bool = False
    unknown: ast.AST | None = None
    """Where the trail was lost: it may also belong to any other."""
    written: tuple[ast.expr, ...] = field(default=(), compare=False)
    """The expressions that name them, after `with` or as a keyword's value."""

    def __or__(self, other: "Owners") -> "Owners":
        found = tuple(dict.fromkeys((*self.found, *other.found)))
        written = tuple(dict.fromkeys((*self.written, *other.written)))
        return Owners(found, self.may_be_none or other.may_be_none, self.unknown or other.unknown, written)


class Dags:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self._mappings = project.fact(Mappings)
        self._sites = self._mappings.graph.sites
        self._inherited: dict[ast.expr, Entries] = {}
        self._entered = cache(self._enter)
        self._narrowed = cache(self._mappings.narrowed_to)
        self._given_defaults = cache(self._read_defaults)

    def in_module(self, module: Module) -> list[ast.expr]:
        """Each `DAG(...)` and `@dag`, and the `__init__` call by which a subclass of DAG passes on its arguments."""
        decorators = [part for function in module.functions for part in function.decorator_list]
        renamed = {alias.asname for alias in module.nodes(ast.alias)}
        aliases = (one for one in module.nodes(ast.Assign) if last_name(one.value) == "DAG")
        renamed |= {last_name(alias.targets[0]) for alias in aliases}
        nodes = dict.fromkeys((*module.nodes(ast.Call), *decorators))
        named = [node for node in nodes if (name := last_name(_callee(node))) in renamed or name.lower() == "dag"]
        found = [node for node in named if self._is(node, "DAG")]
        for definition in module.nodes(ast.ClassDef):
            if any(airflow_name(self._names, base) == "DAG" for base in definition.bases):
                found += [call for calls in self._sites.base_calls(definition)[:1] for call in calls]
        return sorted(found, key=lambda node: (node.lineno, node.col_offset))

    def dags(self, call: ast.expr, given: Entries | None = None) -> Owners:
        """By `dag=`, else by `with` or `@dag`. `given` stands in for the call's keywords, as for a `@task`."""
        return self._owners("DAG", "dag", call, given)

    def groups(self, call: ast.expr, given: Entries | None = None) -> Owners:
        """The innermost. Ask again of each to get its parent."""
        is_group = (
            self._is(call, "TaskGroup") or self._made("TaskGroup", call) or last_name(_callee(call)) == "__init__"
        )
        return self._owners("TaskGroup", "parent_group" if is_group else "task_group", call, given)

    def default_args(self, call: ast.expr, given: Entries | None = None) -> Entries:
        """Those in force for a task: its DAG's, under its groups', under its own."""
        given = self._mappings.keywords(call) if given is None else given
        dags = self.dags(call, given)
        of_dags = [self._given_defaults(dag, self._narrowed(dags.written)) for dag in dags.found]
        of_dags += [Entries(unreadable=dags.unknown)] if dags.may_be_none or dags.unknown else []
        return either(of_dags) | self._of_groups(call, given) | self._mappings.nested(given, "default_args")

    def own_default_args(self, owner: ast.expr) -> Entries:
        """What one DAG or group is given, and whatever is done to its `default_args` afterwards."""
        return self._given_defaults(owner, self._mappings)

    def _read_defaults(self, owner: ast.expr, mappings: Mappings) -> Entries:
        given, decorated = mappings.keywords(owner), parent(owner)
        if isinstance(decorated, Function) and (calls := self._sites.calls(decorated)):
            given = either(given | mappings.overrides(call) for call in calls)
        entries = mappings.nested(given, "default_args")
        graph = mappings.graph
        for holder in graph.holders(owner):
            outer = parent(holder)
            if isinstance(outer, ast.Attribute) and outer.attr == "default_args":
                if isinstance(outer.ctx, ast.Store):
                    entries = either([entries, self._mappings.entries(outer)])
                else:
                    entries = self._mappings.updated(entries, graph.holders(outer))
        return entries

    def intervals(self, dags: Owners) -> list[float | None]:
        """For each, the longest time in seconds between two runs: 0 if the clock starts none, None if unreadable."""
        return [self._interval(dag, self._narrowed(dags.written), ()) for dag in dags.found]

    def _interval(self, dag: ast.expr, mappings: Mappings, children: tuple[ast.expr, ...]) -> float | None:
        given = mappings.keywords(dag)
        is_given = not given.certain.isdisjoint(_SCHEDULES)
        if given.unreadable and not is_given:
            return None
        schedules = [value for name in _SCHEDULES for value in given.values.get(name, ())]
        schedules += dag.args[2:3] if isinstance(dag, ast.Call) else []
        lengths = [self._length(value) for schedule in schedules for value in mappings.values(schedule)]
        lengths += [] if is_given or self._project.at_least((3, 0)) else [DAY]
        # A SubDAG runs when its parent does, whatever its own schedule says.
        for operator in self._subdag_operators.get(dag, ()) if dag not in children else ():
            parents = self.dags(operator)
            lengths += [
                self._interval(found, self._narrowed(parents.written), (*children, dag)) for found in parents.found
            ]
            lengths += [None] if parents.unknown else []
        return None if None in lengths else max((length for length in lengths if length), default=0)

    def _length(self, schedule: ast.AST) -> float | None:
        match schedule:
            case ast.Constant(value=None) | ast.List() | ast.Tuple() | ast.ListComp():
                return 0
            case ast.BinOp(op=ast.BitOr() | ast.BitAnd()):
                return 0  # a condition on datasets
            case ast.JoinedStr(values=parts):
                known = (constant(self._names, part) for part in parts)
                return cron_interval("".join(str(part) if isinstance(part, str | int) else "." for part in known))
            case ast.Call(func=callee) if name := airflow_name(self._names, callee):
                if name in _UNTIMED or name in _UNTIMED_TABLES:
                    return 0
                inner = (
                    argument(schedule, 0, "cron", "delta", "timetable")
                    if name.endswith(("Timetable", "Schedule"))
                    else None
                )
                lengths = [self._length(value) for value in self._mappings.values(inner)] if inner else [None]
                return None if None in lengths or len(schedule.args) > 1 else max(length or 0 for length in lengths)
        if (text := string_value(schedule)) is not None:
            return cron_interval(text)
        return max(lengths_found) if (lengths_found := seconds(self._project, schedule)) else None

    def _of_groups(self, call: ast.expr, given: Entries | None) -> Entries:
        if not self._groups_give_defaults:
            return Entries()
        groups = self.groups(call, given)
        for group in groups.found:
            if group not in self._inherited:
                # Stored first, for a helper that nests its group in itself.
                self._inherited[group] = self.own_default_args(group)
                self._inherited[group] = self._of_groups(group, None) | self.own_default_args(group)
        outside = [Entries(unreadable=groups.unknown)] if groups.may_be_none or groups.unknown else []
        return either([*(self._inherited[group] for group in groups.found), *outside])

    def _owners(self, kind: Kind, name: str, call: ast.expr, given: Entries | None) -> Owners:
        given = self._mappings.keywords(call) if given is None else given
        owners = Owners(
            may_be_none=name not in given.certain,
            unknown=None if name in given.certain else given.unreadable,
            written=given.values.get(name, ()),
        )
        for written in given.values.get(name, ()):
            for value in self._mappings.values(written):
                if isinstance(value, ast.Constant):
                    owners |= Owners(may_be_none=True)
                else:
                    owners |= self._made(kind, value) or Owners(unknown=value)
        if not owners.may_be_none:
            return owners
        return replace(owners, may_be_none=False) | self._around(kind, call, set())

    def _around(self, kind: Kind, node: ast.AST, seen: set[ast.AST]) -> Owners:
        """The innermost `with` or decorator, on every way to the node."""
        decorated = parent(node)
        if isinstance(decorated, Function) and node in decorated.decorator_list:
            return self._around_calls(kind, decorated, seen)
        for outer in ancestors(node):
            if isinstance(outer, ast.With):
                for item in reversed(list(takewhile(lambda item: not is_inside(node, item), outer.items))):
                    if owners := self._entered(kind, item.context_expr):
                        return replace(owners, written=(item.context_expr,))
            elif isinstance(outer, ast.Lambda) and (uses := self._uses_of_lambda(outer)) and outer not in seen:
                seen.add(outer)
                return reduce(Owners.__or__, (self._around(kind, use, seen) for use in uses))
            elif isinstance(outer, Function) and not any(is_inside(node, part) for part in outer.decorator_list):
                own = [part for part in outer.decorator_list if self._is(part, kind)]
                return Owners((own[0],)) if own else self._around_calls(kind, outer, seen)
        return Owners(may_be_none=True)

    def _uses_of_lambda(self, function: ast.Lambda) -> list[ast.expr]:
        """Of one that is given a name."""
        statement = parent(function)
        symbol = symbol_of(statement.targets[0]) if isinstance(statement, ast.Assign) else None
        return self._names.references(symbol) if symbol else []

    def _around_calls(self, kind: Kind, function: Function, seen: set[ast.AST]) -> Owners:
        if function in seen:
            return Owners()
        if kind == "TaskGroup" and any(self._is(part, "DAG") for part in function.decorator_list):
            return Owners(may_be_none=True)
        seen.add(function)
        calls = self._sites.calls(function)
        known = [decorator_name(self._names, part) for part in function.decorator_list]
        owners = Owners() if calls and (all(known) or self._sites.is_plain(function)) else Owners(unknown=function)
        for call in calls or ():
            owners |= self._around(kind, call, seen)
        return owners

    def _enter(self, kind: Kind, manager: ast.expr) -> Owners | None:
        """None for a context manager that is surely something else."""
        owners = None
        for value in self._mappings.values(manager):
            made = self._made(kind, value)
            if made is None and not self._made("DAG" if kind == "TaskGroup" else "TaskGroup", value):
                is_other = isinstance(value, ast.Constant) or (
                    isinstance(value, ast.Call) and self._mappings.graph.is_well_known(value.func)
                )
                made = None if is_other else Owners(unknown=value)
            owners = made if owners is None else owners | (made or Owners())
        if owners is None and kind == "TaskGroup" and self._entered("DAG", manager):
            return Owners(may_be_none=True)
        return owners

    def _made(self, kind: Kind, value: ast.AST) -> Owners | None:
        """The DAG or group that a value is, if it is one. For a subclass, that is its call of `__init__`."""
        if isinstance(value, ast.Call) and self._is(value, kind):
            return Owners((value,))
        definition = self._project.classes.definition(value.func) if isinstance(value, ast.Call) else self_class(value)
        lineage = self._sites.lineage(definition) if definition else []
        if definition and any(airflow_name(self._names, base) == kind for owner in lineage for base in owner.bases):
            own = [value] if isinstance(value, ast.Call) else []
            calls = tuple([own, *self._sites.base_calls(definition)][-1])
            return Owners(calls, unknown=None if calls else value)
        functions = self._sites.targets(value) if isinstance(value, ast.Call) else []
        decorators = tuple(part for function in functions for part in function.decorator_list if self._is(part, kind))
        return Owners(decorators) if decorators else None

    def _is(self, node: ast.expr, kind: Kind) -> bool:
        callee = self._mappings.graph.imported(_callee(node))
        callee = follow(self._names, callee) if isinstance(callee, ast.Name) else callee
        return airflow_name(self._names, callee) in (kind, _DECORATORS[kind])

    @cached_property
    def _groups_give_defaults(self) -> bool:
        """If no group has `default_args`, it does not matter which one a task is in."""
        for module in self._project.modules.values():
            for call in module.nodes(ast.Call) if "TaskGroup" in module.text or "task_group" in module.text else ():
                may_give = keyword(call, "default_args") or any(not given.arg for given in call.keywords)
                if may_give and (self._is(call, "TaskGroup") or last_name(call.func) in ("__init__", "override")):
                    return True
        return False

    @cached_property
    def _subdag_operators(self) -> dict[ast.expr, list[ast.Call]]:
        found: dict[ast.expr, list[ast.Call]] = {}
        for module in self._project.modules.values():
            for call in module.nodes(ast.Call) if "subdag" in module.text else ():
                child = keyword(call, "subdag")
                for value in self._mappings.values(child) if child else ():
                    for dag in (self._made("DAG", value) or Owners()).found:
                        found.setdefault(dag, []).append(call)
        return found


def _callee(node: ast.expr) -> ast.expr:
    return node.func if isinstance(node, ast.Call) else node
