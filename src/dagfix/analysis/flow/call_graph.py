"""Which code may run which: through imports, calls, methods, and functions that are handed on.

It errs towards too many edges. `CallSites` tells which function one call surely reaches.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from dagfix.analysis.airflow.api import task_decorator
from dagfix.analysis.flow.callables import Callables, Fate
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.objects import is_property
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function, Scope
from dagfix.analysis.python.tree import (
    annotation_around,
    class_around,
    guard_around,
    inner_scope,
    parent,
    scope_of,
    symbol_of,
)

if TYPE_CHECKING:
    from dagfix.analysis.project import Project

Code = Function | ast.Lambda

_TASK_METHODS = frozenset({"execute", "execute_complete", "poke", "pre_execute", "post_execute", "on_kill", "notify"})


class Both(NamedTuple):
    """A node that runs only where `maker` has run and `caller` runs."""

    maker: Hashable
    """The class of a method, or the code that named a function and handed it on."""
    caller: Hashable
    """The name of that method, or the code that calls what it was handed."""


class CallGraph:
    """Nodes are scopes, class statements ("is used"), strings ("an attribute of this name is called") and `Both`."""

    def __init__(self, project: Project) -> None:
        modules = project.modules
        self._imports = project.imports
        self._names = project.names
        self._sites = project.fact(CallSites)
        self.callables = Callables(project)
        self.edges: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        self.called: set[Hashable] = set()
        """What the project's own code calls."""
        self.handed: set[Hashable] = set()
        """What Airflow calls in a task, or as a callback."""
        self.escaping: defaultdict[Hashable, list[ast.AST]] = defaultdict(list)
        """What code that cannot be followed may call, and where it gets hold of it."""
        methods = [function for module in modules.values() for function in module.fact(_methods)]
        names = {function.name for function in methods}
        self._only_properties = names - {function.name for function in methods if not is_property(function)}
        for module in modules.values():
            self._connect(module, names)

    def run_by(self, starts: Iterable[Scope], within: Container[Module], stop_at: Container[Scope] = ()) -> set[Scope]:
        """The functions and modules that running these may run, themselves included, in the given files."""
        found: set[Hashable] = set(starts)
        pending = list(found)
        for node in pending:
            for target in self.edges.get(node, set()) - found:
                is_outside = isinstance(target, Scope) and (target.module not in within or target in stop_at)
                if not is_outside and (not isinstance(target, Both) or target.caller == node):
                    found.add(target)
                    pending.append(target)
        return {node for node in found if isinstance(node, Scope)}

    def leading_to(self, node: ast.AST) -> list[Hashable]:
        """The function that holds the node, and all that may call it, short of a module's top level."""
        found: dict[Hashable, None] = {scope_of(node).unit: None}
        pending = list(found)
        for known in pending:
            if not isinstance(known, Scope) or known.outer:
                sources = [known.caller] if isinstance(known, Both) else self._sources.get(known, ())
                new = [source for source in sources if source not in found]
                found.update(dict.fromkeys(new))
                pending += new
        return pending

    def fate(self, function: Function) -> Fate:
        """Of a method, only where a method of its name escapes."""
        if not class_around(function):
            return self.callables.of_function(function)
        return Fate(escapes_at=tuple(self.escaping.get(function.name, ()))) | self.callables.in_decorators(function)

    def places_running(self, function: Function) -> list[ast.AST]:
        """Where it is named, or called under another name or by a decorator. For a constructor, its classes' uses."""
        places: list[ast.AST] = [*self._sites.uses(function), *self.fate(function).called_at]
        if (owner := class_around(function)) and function.name in ("__init__", "__post_init__"):
            symbols = filter(None, map(symbol_of, self._sites.family(owner)))
            places += [use for symbol in symbols for use in self._names.references(symbol)]
        return list(dict.fromkeys(places))

    @cached_property
    def _sources(self) -> dict[Hashable, list[Hashable]]:
        sources = defaultdict(list)
        for source, targets in self.edges.items():
            for target in targets:
                sources[target].append(source)
        return sources

    def _connect(self, module: Module, methods: set[str]) -> None:
        for alias, imported in self._imports.of(module).items():
            if not guard_around(alias):
                self.edges[scope_of(alias).unit].update(found.scope for found in imported)
        for function in module.functions:
            self._connect_function(function)
        for node in module.nodes(ast.Lambda):
            self._refer(node, inner_scope(node))
        for definition in module.nodes(ast.ClassDef):
            self._connect_class(definition)
        for name in methods.intersection(module.attributes):
            for attribute in module.attributes[name]:
                if isinstance(attribute.ctx, ast.Load) and not self._names.origins(attribute):
                    self._refer(attribute, name)

    def _connect_function(self, function: Function) -> None:
        scope, symbol = inner_scope(function), symbol_of(function)
        if task_decorator(self._names, function):
            self.handed.add(scope)
            for use in _direct_calls(self._names.references(symbol) if symbol else ()):
                self._refer(use, scope)
        elif owner := class_around(function):
            if function.name.startswith("__") and function.name.endswith("__"):
                self.edges[owner].add(scope)
                self.called.add(scope)
            else:
                self._join(owner, function.name, scope)
                self.handed.update([scope] if function.name in _TASK_METHODS else [])
        elif symbol:
            for reference in self._names.references(symbol):
                self._refer(reference, scope)
        if function.decorator_list and (escapes := self.callables.in_decorators(function).escapes_at):
            self.escaping[scope] += escapes

    def _connect_class(self, definition: ast.ClassDef) -> None:
        symbol = symbol_of(definition)
        for reference in self._names.references(symbol) if symbol else ():
            outer = parent(reference)
            if isinstance(outer, ast.ClassDef):
                self.edges[outer].add(definition)
            elif not annotation_around(reference) and not guard_around(reference):
                self.edges[scope_of(reference).unit].add(definition)

    def _refer(self, reference: ast.expr, target: Hashable) -> None:
        outer, unit = parent(reference), scope_of(reference).unit
        if (isinstance(outer, ast.Call) and outer.func is reference) or target in self._only_properties:
            self.called.add(target)
            if not guard_around(reference):
                self.edges[unit].add(target)
            return
        fate = self.callables.fate(reference)
        if fate.handed_at:
            self.handed.add(target)
        if fate.escapes_at:
            self.escaping[target] += fate.escapes_at
        if fate.called_at or fate.escapes_at:
            self.called.add(target)
        for place in (*fate.called_at, *fate.escapes_at) if not guard_around(reference) else ():
            if (caller := scope_of(place).unit) is unit:
                self.edges[unit].add(target)
            else:
                self._join(unit, caller, target)

    def _join(self, maker: Hashable, caller: Hashable, target: Hashable) -> None:
        both = Both(maker, caller)
        self.edges[maker].add(both)
        self.edges[caller].add(both)
        self.edges[both].add(target)

    def callers_first(self, starts: Iterable[Hashable]) -> list[Hashable]:
        """All that the starts lead to, in an order that takes few passes to spread something along the edges."""
        seen, order = set(starts), []
        stack = [(node, iter(self.edges.get(node, ()))) for node in seen]
        while stack:
            target = next((target for target in stack[-1][1] if target not in seen), None)
            if target is None:
                order.append(stack.pop()[0])
            else:
                seen.add(target)
                stack.append((target, iter(self.edges.get(target, ()))))
        return order[::-1]


def _direct_calls(uses: Iterable[ast.expr]) -> Iterator[ast.Attribute]:
    """`load.function` is the plain function behind a `@task`."""
    return (outer for use in uses if isinstance(outer := parent(use), ast.Attribute) and outer.attr == "function")


def _methods(module: Module) -> list[Function]:
    return [function for function in module.functions if class_around(function)]
