"""When code runs: while which files are parsed, and whether in a task.

A set of files is an int with one bit for each, so that one pass over the call graph answers for all of them.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from dagfix.analysis.airflow.api import builds_dag, decorator_name, task_decorator
from dagfix.analysis.airflow.classes import Classes
from dagfix.analysis.flow.callables import Callables, Fate
from dagfix.analysis.python.import_graph import ImportGraph
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.scopes import Function, Scope
from dagfix.analysis.python.tree import (
    annotation_around,
    class_around,
    guard_around,
    inner_scope,
    last_name,
    parent,
    scope_of,
    symbol_of,
)

FileSet = int

_TASK: FileSet = 1
_TASK_METHODS = frozenset({"execute", "execute_complete", "poke", "pre_execute", "post_execute", "on_kill", "notify"})


class Phases:
    def __init__(
        self,
        modules: Mapping[Path, Module],
        parsed: frozenset[Path],
        imports: ImportGraph,
        classes: Classes,
        is_test: Callable[[Path], bool],
    ) -> None:
        self._is_test = is_test
        self._modules = modules
        self._imports = imports
        self._names: Names = imports.names
        self._classes = classes
        self._callables = Callables(self._names, classes)
        self._files = sorted(parsed & modules.keys())
        # Nodes are scopes, class statements ("is used") and strings ("an attribute of this name is called").
        self._edges: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        self._method_needs: dict[Hashable, tuple[ast.ClassDef, str]] = {}
        self._called: set[Hashable] = set()
        self._reached: defaultdict[Hashable, FileSet] = defaultdict(int)
        for position, path in enumerate(self._files):
            self._reached[modules[path].scope] = 2 << position
        methods = {function.name for module in modules.values() for function in module.fact(_methods)}
        for module in modules.values():
            self._connect(module, methods)
        self._spread()

    def parsing(self, node: ast.AST) -> FileSet:
        """The DAG files whose parse may evaluate the node."""
        return 0 if guard_around(node) else self.running(scope_of(node))

    def running(self, scope: Scope) -> FileSet:
        """The DAG files whose parse may run a module or a function."""
        return self._reached.get(scope.unit, 0) & self._counted

    def may_run_in_task(self, node: ast.AST) -> bool:
        unit = scope_of(node).unit
        return unit.outer is not None and bool(self._reached.get(unit, 0) & _TASK)

    def is_task_entry(self, function: Function) -> bool:
        """Airflow calls it, once in a task, and nothing else does."""
        scope = inner_scope(function)
        is_run = self._reached.get(scope, 0) == _TASK
        return is_run and scope not in self._called and function.name not in self._called and function.name != "poke"

    def file_set(self, paths: Container[Path]) -> FileSet:
        return int("".join("01"[path in paths] for path in reversed(self._files)) + "0", 2)

    def paths(self, files: FileSet) -> list[Path]:
        bits = reversed(f"{files >> 1:b}")
        return [path for path, bit in zip(self._files, bits, strict=False) if bit == "1"]

    @cached_property
    def dag_files(self) -> FileSet:
        """The parsed files that may build a DAG."""
        found = 0
        for module in self._modules.values():
            for node in module.fact(_dag_candidates):
                if self._may_build_dag(node) and not guard_around(node):
                    found |= self._reached.get(scope_of(node).unit, 0)
        # A helper does not become a DAG file by importing a DAG file's constant, but one that only imports a DAG is.
        return found & ~_TASK

    @cached_property
    def _counted(self) -> FileSet:
        """DAG files, and parsed files that no DAG file loads: the first are what a helper is judged by."""
        counted = self.dag_files
        for position, path in enumerate(self._files):
            if not self._reached[self._modules[path].scope] & (self.dag_files | _TASK) and not self._is_test(path):
                counted |= 2 << position
        return counted

    def _may_build_dag(self, callee: ast.expr) -> bool:
        if builds_dag(self._names, callee):
            return True
        if definition := self._classes.definition(callee):
            return any(self._may_build_dag(base) for base in definition.bases)
        dotted = self._names.qualified(callee)
        if dotted and dotted.startswith("airflow."):
            return decorator_name(self._names, callee).startswith("asset")
        # A library's factory, such as DbtDag or generate_dags.
        return not self._names.definition(callee) and not last_name(callee).lower().endswith(("dag_id", "dag_run"))

    def _connect(self, module: Module, methods: set[str]) -> None:
        for alias, imported in self._imports.of(module).items():
            if not guard_around(alias):
                self._edges[scope_of(alias).unit].update(found.scope for found in imported)
        for function in module.functions:
            self._connect_function(function)
        for node in module.nodes(ast.Lambda):
            self._refer(node, inner_scope(node))
        for definition in module.nodes(ast.ClassDef):
            self._connect_class(definition)
        for name in methods.intersection(attributes := module.fact(_attributes)):
            for attribute in attributes[name]:
                if not self._names.origins(attribute):
                    self._refer(attribute, name)

    def _connect_function(self, function: Function) -> None:
        scope, symbol = inner_scope(function), symbol_of(function)
        if task_decorator(self._names, function):
            self._reached[scope] |= _TASK
        elif owner := class_around(function):
            if function.name.startswith("__") and function.name.endswith("__"):
                self._edges[owner].add(scope)
                self._called.add(scope)
            else:
                self._method_needs[scope] = owner, function.name
                self._edges[owner].add(scope)
                self._edges[function.name].add(scope)
                self._reached[scope] |= _TASK if function.name in _TASK_METHODS else 0
        elif symbol:
            for reference in self._names.references(symbol):
                self._refer(reference, scope)

    def _connect_class(self, definition: ast.ClassDef) -> None:
        symbol = symbol_of(definition)
        for reference in self._names.references(symbol) if symbol else ():
            outer = parent(reference)
            if isinstance(outer, ast.ClassDef):
                self._edges[outer].add(definition)
            elif not annotation_around(reference) and not guard_around(reference):
                self._edges[scope_of(reference).unit].add(definition)

    def _refer(self, reference: ast.expr, target: Hashable) -> None:
        fate = self._callables.fate(reference)
        if Fate.IN_TASK in fate:
            self._reached[target] |= _TASK
        if Fate.CALLED in fate:
            self._called.add(target)
            if not guard_around(reference):
                self._edges[scope_of(reference).unit].add(target)

    def _spread(self) -> None:
        order = list(self._callees_first())[::-1]
        reached, changed = self._reached, True
        while changed:
            changed = False
            for node in order:
                for target in self._edges.get(node, ()) if reached[node] else ():
                    files = reached[node]
                    if needs := self._method_needs.get(target):
                        # An operator made while parsing is still there in its task.
                        files = (reached[needs[0]] | _TASK) & reached[needs[1]]
                    if files & ~reached[target]:
                        reached[target] |= files
                        changed = True

    def _callees_first(self) -> Iterator[Hashable]:
        seen = set(starts := [node for node, files in self._reached.items() if files])
        stack = [(node, iter(self._edges.get(node, ()))) for node in starts]
        while stack:
            target = next((target for target in stack[-1][1] if target not in seen), None)
            if target is None:
                yield stack.pop()[0]
            else:
                seen.add(target)
                stack.append((target, iter(self._edges.get(target, ()))))


def _methods(module: Module) -> list[Function]:
    return [function for function in module.functions if class_around(function)]


def _attributes(module: Module) -> dict[str, list[ast.Attribute]]:
    found = defaultdict(list)
    for node in module.nodes(ast.Attribute):
        if isinstance(node.ctx, ast.Load):
            found[node.attr].append(node)
    return found


def _dag_candidates(module: Module) -> list[ast.expr]:
    """Whatever is called, or decorates, under a name that has "dag" or "asset" in it or is an alias."""
    renamed = {alias.asname for alias in module.nodes(ast.alias) if alias.name in ("DAG", "dag")}
    callees = [call.func for call in module.nodes(ast.Call)]
    callees += [decorator for function in module.functions for decorator in function.decorator_list]
    return [
        node for node in callees if "dag" in (name := last_name(node)).lower() or name == "asset" or name in renamed
    ]
