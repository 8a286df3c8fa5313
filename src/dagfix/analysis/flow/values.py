"""What an expression is known to be without running it."""

import ast
import textwrap
from collections.abc import Iterator
from typing import Any

from dagfix.analysis.libraries.known_calls import MUTATORS
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import call_of, keyword, parent

UNKNOWN: Any = object()


def assignment_of(symbol: Symbol) -> ast.Assign | ast.AnnAssign | None:
    """The plain `name = value` that is the symbol's only binding."""
    statement = parent(symbol.bindings[0]) if len(symbol.bindings) == 1 else None
    if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
        return statement
    return statement if isinstance(statement, ast.AnnAssign) and statement.value else None


def assigned_value(symbol: Symbol | None) -> ast.expr | None:
    statement = assignment_of(symbol) if symbol else None
    return statement.value if statement else None


def follow(names: Names, node: ast.expr) -> ast.expr:
    """The expression behind a chain of names that are each assigned once. It may be in another file."""
    seen = {node}
    while (value := assigned_value(names.definition(node))) and value not in seen:
        seen.add(node := value)
    return node


def constant(names: Names, node: ast.expr | None) -> Any:
    """The string, number, boolean or None that the expression always is; otherwise UNKNOWN."""
    return _constant(names, node, depth=20)


def _constant(names: Names, node: ast.expr | None, depth: int) -> Any:
    node = node and follow(names, node)
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.FormattedValue) and node.conversion == -1 and not node.format_spec and depth:
        return _constant(names, node.value, depth - 1)
    if isinstance(node, ast.JoinedStr) and depth:
        parts = [_constant(names, part, depth - 1) for part in node.values]
        return UNKNOWN if UNKNOWN in parts else "".join(map(str, parts))
    if isinstance(node, ast.Call) and depth and len(node.args) == 1 and names.qualified(node.func) == "textwrap.dedent":
        text = _constant(names, node.args[0], depth - 1)
        return textwrap.dedent(text) if isinstance(text, str) else UNKNOWN
    if isinstance(node, ast.BinOp) and depth:
        left, right = _constant(names, node.left, depth - 1), _constant(names, node.right, depth - 1)
        are_numbers = isinstance(left, int | float) and isinstance(right, int | float)
        if isinstance(node.op, ast.Add) and (are_numbers or (isinstance(left, str) and isinstance(right, str))):
            return left + right
        if isinstance(node.op, ast.Mult) and are_numbers:
            return left * right
    return UNKNOWN


def mutations(names: Names, symbol: Symbol) -> Iterator[ast.AST]:
    """Where the object is visibly changed in place: `x[k] = v`, `x.a = v`, `x.update(...)`, at any depth."""
    for reference in names.references(symbol):
        node = parent(reference)
        inner: ast.AST = reference
        while isinstance(node, ast.Subscript | ast.Attribute) and node.value is inner:
            if is_mutating_method(node) or not isinstance(node.ctx, ast.Load):
                yield node
            inner, node = node, parent(node)


def is_mutating_method(callee: ast.expr) -> bool:
    call = call_of(callee)
    return (
        isinstance(callee, ast.Attribute)
        and call is not None
        and bool(callee.attr in MUTATORS or keyword(call, "inplace"))
    )
