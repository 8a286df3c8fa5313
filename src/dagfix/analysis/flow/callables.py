"""What becomes of a function that is named somewhere: it is called there, or handed to Airflow to call in a task."""

import ast
from enum import Flag, auto
from functools import reduce
from operator import or_

from dagfix.analysis.airflow.api import is_task_decorator
from dagfix.analysis.airflow.classes import Classes
from dagfix.analysis.flow.calls import call_given, callers, defined_function, parameter_given
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import (
    call_of,
    class_around,
    function_around,
    keyword,
    last_name,
    parent,
    string_value,
    symbol_of,
)

_CALLED_LATER = frozenset(
    {"python_callable", "response_check", "response_filter", "execution_date_fn", "check_fn", "pre_execute"}
    | {"post_execute", "user_defined_macros", "user_defined_filters", "op_args", "op_kwargs"}
)


class Fate(Flag):
    NOTHING = 0
    CALLED = auto()
    IN_TASK = auto()
    UNKNOWN = CALLED | IN_TASK


def _is_called_later(name: str | None) -> bool:
    return name is not None and (name in _CALLED_LATER or name.endswith("_callback"))


class Callables:
    def __init__(self, names: Names, classes: Classes) -> None:
        self._names = names
        self._classes = classes
        self._fates: dict[ast.AST | Symbol, Fate] = {}

    def fate(self, node: ast.AST) -> Fate:
        """Of the function, method or lambda that the expression evaluates to."""
        outer = parent(node)
        if isinstance(outer, ast.Call) and outer.func is node:
            return Fate.CALLED
        if call := call_given(node):
            return self._as_argument(node, call)
        if isinstance(outer, ast.Attribute):
            return self._as_owner(outer)
        if isinstance(outer, ast.For | ast.comprehension):
            targets = filter(None, map(symbol_of, ast.walk(outer.target)))
            return reduce(or_, map(self._of_symbol, targets), Fate.NOTHING)
        if isinstance(outer, ast.Dict) and node in outer.values:
            key = string_value(outer.keys[outer.values.index(node)])
            return Fate.IN_TASK if _is_called_later(key) else self.fate(outer)
        if isinstance(outer, ast.List | ast.Tuple | ast.IfExp | ast.BoolOp | ast.Subscript):
            return self.fate(outer)
        if isinstance(outer, ast.Assign | ast.AnnAssign):
            return self._as_assigned(outer.targets[0] if isinstance(outer, ast.Assign) else outer.target)
        if isinstance(outer, ast.Return):
            return self._as_returned(outer)
        if node in getattr(outer, "decorator_list", ()):
            return Fate.CALLED
        return Fate.NOTHING if isinstance(outer, ast.If | ast.Compare | ast.UnaryOp) else Fate.UNKNOWN

    def _as_owner(self, attribute: ast.Attribute) -> Fate:
        """The function may be in a dict, whose methods give it out again."""
        if attribute.attr in ("get", "items", "values", "copy") and (call := call_of(attribute)):
            return self.fate(call)
        return Fate.NOTHING if attribute.attr in ("__name__", "__doc__", "keys", "update") else Fate.CALLED

    def _as_argument(self, node: ast.AST, call: ast.Call) -> Fate:
        outer = parent(node)
        name = outer.arg if isinstance(outer, ast.keyword) else None
        if _is_called_later(name) or is_task_decorator(self._names, call.func) or self._classes.operator_built(call):
            return Fate.IN_TASK
        dotted = self._names.qualified(call.func) or ""
        if dotted.startswith(("tenacity.", "backoff.")):
            return Fate.IN_TASK
        if dotted in ("functools.partial", "dict", "enumerate"):
            return self.fate(call)
        function = defined_function(self._names, call.func)
        if dotted and keyword(call, "task_id"):
            return Fate.IN_TASK  # a library's operator
        parameter = function and parameter_given(function, call, node)
        return self._of_symbol(parameter) if parameter else Fate.UNKNOWN

    def _as_assigned(self, target: ast.expr) -> Fate:
        if _is_called_later(string_value(target.slice) if isinstance(target, ast.Subscript) else last_name(target)):
            return Fate.IN_TASK
        symbol = symbol_of(target)
        return self._of_symbol(symbol) if symbol and not isinstance(symbol.scope.node, ast.ClassDef) else Fate.UNKNOWN

    def _as_returned(self, statement: ast.Return) -> Fate:
        function = function_around(statement)
        calls = callers(self._names, function) if function else None
        if calls is not None:
            return self._combined(statement, list(calls))
        return Fate.IN_TASK if function and self._only_decorates_tasks(function) else Fate.UNKNOWN

    def _only_decorates_tasks(self, decorator: Function) -> bool:
        """Then Airflow calls what it returns. It may itself come from a factory, as in `@retried(3)`."""
        symbol = symbol_of(decorator)
        uses = self._names.references(symbol) if symbol and not class_around(decorator) else []
        factory = function_around(decorator)
        if factory and all(isinstance(parent(use), ast.Return) for use in uses):
            uses = list(callers(self._names, factory) or ())
        return bool(uses) and all(map(self._decorates_task, uses))

    def _decorates_task(self, node: ast.expr) -> bool:
        function = parent(node)
        if not isinstance(function, Function) or node not in function.decorator_list:
            return False
        outer = function.decorator_list[: function.decorator_list.index(node)]
        symbol = None if class_around(function) else symbol_of(function)
        is_task = any(is_task_decorator(self._names, found) for found in outer)
        return is_task or (symbol is not None and self._of_symbol(symbol) is Fate.IN_TASK)

    def _of_symbol(self, symbol: Symbol) -> Fate:
        return self._fates[symbol] if symbol in self._fates else self._combined(symbol, self._names.references(symbol))

    def _combined(self, holder: ast.AST | Symbol, places: list[ast.expr]) -> Fate:
        if holder not in self._fates:
            fate = self._fates[holder] = Fate.NOTHING  # a function may pass its parameter to itself
            for place in places:
                fate |= self.fate(place)
            self._fates[holder] = fate
        return self._fates[holder]
