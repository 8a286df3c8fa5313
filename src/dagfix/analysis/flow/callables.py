"""What becomes of a function that is named somewhere: it is called, handed to Airflow, or lost from sight."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from dagfix.analysis.airflow.api import is_task_decorator
from dagfix.analysis.flow.calls import defined_function, parameters
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.holders import Attribute, End, Holder, Use
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    function_around,
    keyword,
    parent,
    scope_of,
    symbol_of,
)

if TYPE_CHECKING:
    from dagfix.analysis.project import Project

_CALLED_LATER = frozenset(
    {"python_callable", "response_check", "response_filter", "execution_date_fn", "check_fn", "pre_execute"}
    | {"post_execute", "user_defined_macros", "user_defined_filters", "op_args", "op_kwargs"}
)
_WRAPPERS = ("functools.partial", "staticmethod")
_ONLY_LOOK = ("functools.wraps", "callable", "isinstance", "len")
_DEEPEST = 3
_LABELS = ("__name__", "__qualname__", "__doc__")
_REFLECTION = ("__annotations__", "__code__", "__globals__", "__wrapped__", "__signature__")


@dataclass(frozen=True)
class Fate:
    called_at: tuple[ast.AST, ...] = ()
    """Where the project's own code calls it."""
    handed_at: tuple[ast.AST, ...] = ()
    """Where it is given to Airflow, to be called in a task or as a callback."""
    escapes_at: tuple[ast.AST, ...] = ()
    """Where it goes to code that cannot be followed, which may call it at any time and in any process."""

    def __or__(self, other: Fate) -> Fate:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Fate(*(tuple(dict.fromkeys(ours + theirs)) for ours, theirs in pairs))


class Callables:
    """Reads the ends of a function's trail in the flow graph."""

    def __init__(self, project: Project) -> None:
        self._names = project.names
        self._classes = project.classes
        self._flow = project.fact(FlowGraph)
        self.fate = cache(self._fate)

    def _fate(self, *starts: ast.AST) -> Fate:
        """Of the function, method or lambda that the expressions or parameters hold."""
        called, handed, escaping = [], [], []
        for end in self._flow.trail(*starts, onward=self._onward, within=_is_in_sight).ends:
            if self._is_handed(end):
                handed.append(end.node)
            elif self._escapes(end):
                escaping.append(end.node)
            elif not end.path and (end.use is Use.CALLED or (end.use is Use.MEMBER and end.name not in _LABELS)):
                called.append(end.node)
        return Fate(tuple(called), tuple(handed), tuple(escaping))

    def of_function(self, function: Function) -> Fate:
        """Of one that is no method."""
        symbol = symbol_of(function)
        return self.fate(*(self._names.references(symbol) if symbol else ())) | self.in_decorators(function)

    def in_decorators(self, function: Function) -> Fate:
        """What those of the project do with it."""
        takers: list[ast.stmt] = []
        for decorator in function.decorator_list:
            if own := defined_function(self._names, decorator.func if isinstance(decorator, ast.Call) else decorator):
                takers += own.body if isinstance(decorator, ast.Call) else [own]
        return self.fate(*(first for one in takers if isinstance(one, Function) for first in parameters(one)[:1]))

    def _onward(self, end: End) -> Iterable[Holder]:
        if end.use is Use.RETURNED and (decorators := self._decorating(end)):
            return [found for decorator in decorators for found in self._in_place_of(decorator, end.holder)]
        if end.use is Use.ARGUMENT and end.call and self._names.qualified(end.call.func) in _WRAPPERS:
            return [end.holder.at(end.call)]
        return () if self._is_handed(end) or end.use is Use.STORED else end.beyond

    def _is_handed(self, end: End) -> bool:
        if end.use is Use.RETURNED:
            outer = (found for decorator in self._decorating(end) for found in _outer_decorators(decorator))
            return any(is_task_decorator(self._names, found) for found in outer)
        if end.use not in (Use.ARGUMENT, Use.STORED):
            return False
        keys = (key.name if isinstance(key, Attribute) else key for key in (end.name, *end.path))
        if any(isinstance(key, str) and _is_called_later(key) for key in keys):
            return True
        if end.call is None:
            return False
        dotted = self._names.qualified(end.call.func) or ""
        if is_task_decorator(self._names, end.call.func) or self._classes.operator_built(end.call):
            return True
        return dotted.startswith(("tenacity.", "backoff.")) or bool(dotted and keyword(end.call, "task_id"))

    def _escapes(self, end: End) -> bool:
        if end.use is Use.ARGUMENT and end.call:
            return not end.beyond and self._names.qualified(end.call.func) not in (*_WRAPPERS, *_ONLY_LOOK)
        if end.use is Use.RETURNED:
            decorators = self._decorating(end)
            return not decorators or not all(map(_keeps_its_name, decorators))
        if end.use is Use.MEMBER:
            return end.name != "keys" if end.path else end.name in _REFLECTION
        return end.use is Use.STORED or (end.use is Use.OPENED and bool(end.path))

    def _decorating(self, end: End) -> list[ast.expr]:
        """The uses of the function that returns, if all are as a decorator. That may come from a factory."""
        decorator = function_around(end.node) if end.name else None
        uses = self._flow.sites.uses(decorator) if decorator else []
        factory = function_around(decorator) if decorator else None
        if factory and all(isinstance(parent(use), ast.Return) for use in uses):
            uses = list(self._flow.sites.calls(factory) or ())
        return uses if all(use in getattr(parent(use), "decorator_list", ()) for use in uses) else []

    def _in_place_of(self, decorator: ast.expr, holder: Holder) -> Iterator[Holder]:
        """What a decorator returns takes the name of what it decorates."""
        symbol = symbol_of(parent(decorator) or decorator)
        if symbol and not _outer_decorators(decorator):
            yield from (Holder(use, holder.path) for use in self._names.references(symbol))


def _is_in_sight(holder: Holder) -> bool:
    """An object that holds a function goes nearly everywhere, and following it costs more than it tells."""
    return len(holder.path) <= _DEEPEST and not any(isinstance(key, Attribute) for key in holder.path)


def _is_called_later(name: str) -> bool:
    return name in _CALLED_LATER or name.endswith("_callback")


def _outer_decorators(decorator: ast.expr) -> list[ast.expr]:
    decorators: list[ast.expr] = getattr(parent(decorator), "decorator_list", [])
    return decorators[: decorators.index(decorator)]


def _keeps_its_name(decorator: ast.expr) -> bool:
    """A method is reached as an attribute, and another decorator may do anything."""
    return not _outer_decorators(decorator) and not isinstance(scope_of(decorator).node, ast.ClassDef)
