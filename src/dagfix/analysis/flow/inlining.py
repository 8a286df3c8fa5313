"""Spells an expression of a function in the names of one of its calls."""

import ast
from collections import Counter
from collections.abc import Callable

from dagfix.analysis.flow.calls import defaults, parameters
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.values import assigned_value
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import class_around, has_unpacking, is_docstring, is_inside, scope_of, symbol_of


class CannotBeSpelt(Exception):
    pass


def only_result(function: Function) -> ast.expr | None:
    """What a function returns that does nothing but name some values first."""
    *steps, last = function.body[is_docstring(function.body[0]) :] or function.body
    are_names = all(isinstance(one, ast.Assign) and [*map(type, one.targets)] == [ast.Name] for one in steps)
    return last.value if isinstance(last, ast.Return) and are_names else None


class AtTheCall:
    """`elsewhere` spells a name of the function's module that means something else, or nothing, at the call."""

    def __init__(
        self, sites: CallSites, function: Function, call: ast.Call, elsewhere: Callable[[ast.Name], ast.expr]
    ) -> None:
        if has_unpacking(call):
            raise CannotBeSpelt
        self._function, self._call, self._elsewhere = function, call, elsewhere
        self._given = sites.arguments(function, call)
        is_method = class_around(function) and not function.decorator_list
        if is_method and isinstance(call.func, ast.Attribute):
            self._given[parameters(function)[0].arg] = call.func.value
        self._evaluated: Counter[ast.AST] = Counter()

    def spell(self, node: ast.expr) -> ast.expr:
        spelt = self._copy(node)
        assert isinstance(spelt, ast.expr)
        return spelt

    def keeps_every_call(self) -> bool:
        """Whether all that was spelt makes each call of the function and of its arguments exactly once."""
        parts = (*self._function.body, *self._call.args, *self._call.keywords)
        return all(
            self._evaluated[node] == 1 for part in parts for node in ast.walk(part) if isinstance(node, ast.Call)
        )

    def _copy(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Name):
            return self._name(node)
        self._evaluated[node] += 1
        fields = dict(ast.iter_fields(node))
        for name, value in fields.items():
            if isinstance(value, list):
                fields[name] = [new for item in value for new in self._items(item)]
            elif isinstance(value, ast.AST):
                fields[name] = self._copy(value)
        return type(node)(**fields)

    def _items(self, item: object) -> list[object]:
        """`*args` and `**kwargs` stand for the call's other arguments."""
        header, taken = self._function.args, set(self._given.values())
        unpacked = (
            item.value if isinstance(item, ast.Starred) or (isinstance(item, ast.keyword) and not item.arg) else None
        )
        symbol = symbol_of(unpacked) if unpacked else None
        if symbol and symbol.bindings == [header.kwarg]:
            return [self._as_given(one) for one in self._call.keywords if one.value not in taken]
        if symbol and symbol.bindings == [header.vararg]:
            return [self._as_given(one) for one in self._call.args if one not in taken]
        return [self._copy(item) if isinstance(item, ast.AST) else item]

    def _name(self, name: ast.Name) -> ast.AST:
        symbol = symbol_of(name)
        if symbol is None or symbol.scope.node is not self._function:
            is_inner = symbol and is_inside(symbol.scope.node, self._function)  # a comprehension's
            return name if is_inner or scope_of(self._call).lookup(name.id) is symbol else self._elsewhere(name)
        if len(symbol.bindings) == 1:
            if name.id in self._given:
                return self._as_given(self._given[name.id])
            if value := defaults(self._function).get(name.id) or assigned_value(symbol):
                return self._copy(value)
        raise CannotBeSpelt

    def _as_given(self, node: ast.AST) -> ast.AST:
        self._evaluated.update(ast.walk(node))
        return node
