"""When code runs: while which files are parsed, and whether in a task.

A set of files is an int with one bit for each, so that one pass over the call graph answers for all of them.
"""

import ast
import operator
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from functools import cached_property, reduce
from pathlib import Path

from dagfix.analysis.airflow.api import builds_dag, decorator_name
from dagfix.analysis.airflow.classes import Classes
from dagfix.analysis.flow.call_graph import Both, CallGraph
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.scopes import Function, Scope
from dagfix.analysis.python.tree import guard_around, inner_scope, last_name, scope_of

FileSet = int

_TASK: FileSet = 1


def union(sets: Iterable[FileSet]) -> FileSet:
    return reduce(operator.or_, sets, 0)


class Phases:
    def __init__(
        self,
        modules: Mapping[Path, Module],
        parsed: frozenset[Path],
        graph: CallGraph,
        names: Names,
        classes: Classes,
        is_test: Callable[[Path], bool],
    ) -> None:
        self._is_test = is_test
        self._modules = modules
        self._graph = graph
        self._names = names
        self._classes = classes
        self._files = sorted(parsed & modules.keys())
        self._reached: defaultdict[Hashable, FileSet] = defaultdict(int)
        self._reached.update(dict.fromkeys((*graph.handed, *graph.escaping), _TASK))
        for position, path in enumerate(self._files):
            self._reached[modules[path].scope] = 2 << position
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
        return is_run and self._graph.called.isdisjoint((scope, function.name)) and function.name != "poke"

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

    def _spread(self) -> None:
        reached, edges, changed = self._reached, self._graph.edges, True
        order = self._graph.callers_first(list(reached))
        while changed:
            changed = False
            for node in order:
                for target in edges.get(node, ()) if reached[node] else ():
                    files = reached[node]
                    if type(target) is Both:
                        # What was made while parsing is still there in a task.
                        files = (reached[target.maker] | _TASK) & reached[target.caller]
                    if files & ~reached[target]:
                        reached[target] |= files
                        changed = True


def _dag_candidates(module: Module) -> list[ast.expr]:
    """Whatever is called, or decorates, under a name that has "dag" or "asset" in it or is an alias."""
    renamed = {alias.asname for alias in module.nodes(ast.alias) if alias.name in ("DAG", "dag")}
    callees = [call.func for call in module.nodes(ast.Call)]
    callees += [decorator for function in module.functions for decorator in function.decorator_list]
    return [
        node for node in callees if "dag" in (name := last_name(node)).lower() or name == "asset" or name in renamed
    ]
