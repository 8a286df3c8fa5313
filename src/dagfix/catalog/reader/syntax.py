"""Small questions about syntax that the readers share."""

from __future__ import annotations

import ast
from collections.abc import Callable

from dagfix.catalog.facts import UNKNOWN
from dagfix.catalog.loggers import LOG_METHODS

Qualify = Callable[[ast.expr], str | None]
Function = ast.FunctionDef | ast.AsyncFunctionDef


def last_name(node: ast.expr) -> str:
    """`c` for `a.b.c`, `a.b.c()` and `c[0]`; empty for anything that has no name."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
    return ""


def origin(node: ast.expr, qualify: Qualify) -> str:
    """The dotted origin of what an expression names, calls or subscripts; failing that, its spelling."""
    match node:
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return origin(inner, qualify)
        case ast.Name() | ast.Attribute():
            return qualify(node) or ast.unparse(node)
    return UNKNOWN


def literal_source(node: ast.expr) -> str:
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError):
        return UNKNOWN
    return ast.unparse(node)


def text_of(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else UNKNOWN


def is_name(node: ast.AST, name: str | None) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def is_super(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and is_name(node.func, "super")


def is_logging(call: ast.Call) -> bool:
    match call.func:
        case ast.Attribute(value=logger, attr=level):
            owner = last_name(logger).lower()
            return level in LOG_METHODS and ("log" in owner or owner == "warnings")
        case ast.Name(id="print" | "warn"):
            return True
    return False


def self_name(function: Function) -> str | None:
    """What the method calls its object or class."""
    arguments = [*function.args.posonlyargs, *function.args.args]
    is_static = any(last_name(decorator) == "staticmethod" for decorator in function.decorator_list)
    return arguments[0].arg if arguments and not is_static else None


def own_attribute(node: ast.AST, self: str | None) -> str | None:
    """`x` for `self.x`."""
    return node.attr if isinstance(node, ast.Attribute) and is_name(node.value, self) else None
