"""Questions that a node answers by itself: what is around it, and where it stands in the text."""

import ast
from collections.abc import Iterator
from typing import Any

from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function, Scope, Symbol


def parent(node: ast.AST) -> ast.AST | None:
    found: ast.AST | None = node.parent  # type: ignore[attr-defined]
    return found


def scope_of(node: ast.AST) -> Scope:
    """The scope in which the node is evaluated. For a `def`, that is the one around it."""
    found: Scope = node.scope  # type: ignore[attr-defined]
    return found


def inner_scope(node: ast.AST) -> Scope:
    """The scope that a module, class, function, lambda or comprehension opens."""
    return module_of(node).scopes[node]


def module_of(node: ast.AST) -> Module:
    return scope_of(node).module


def symbol_of(node: ast.AST) -> Symbol | None:
    """What a name, alias, parameter, `def` or `class` reads or binds within its file."""
    return getattr(node, "symbol", None)


def ancestors(node: ast.AST) -> Iterator[ast.AST]:
    outer = parent(node)
    while outer is not None:
        yield outer
        outer = parent(outer)


def is_inside(node: ast.AST, outer: ast.AST) -> bool:
    return node is outer or outer in ancestors(node)


def statement_of(node: ast.AST) -> ast.stmt:
    return node if isinstance(node, ast.stmt) else next(up for up in ancestors(node) if isinstance(up, ast.stmt))


def block_of(statement: ast.stmt) -> list[ast.stmt]:
    """The body, `else` or `finally` block that holds the statement."""
    blocks: list[list[ast.stmt]] = [getattr(parent(statement), name, []) for name in ("body", "orelse", "finalbody")]
    return next(block for block in blocks if statement in block)


def blocks_around(node: ast.AST) -> Iterator[ast.AST]:
    """The `if`, `for`, `with`, `try`... statements around a node, up to its function, class or module."""
    for outer in ancestors(statement_of(node)):
        if isinstance(outer, Function | ast.ClassDef | ast.Module):
            return
        yield outer


def function_around(node: ast.AST) -> Function | None:
    """The nearest `def` whose body holds the node."""
    scope: Scope | None = scope_of(node)
    while scope is not None and not isinstance(scope.node, Function):
        scope = scope.outer
    return scope.node if scope and isinstance(scope.node, Function) else None


def class_around(function: Function) -> ast.ClassDef | None:
    """The class of a method."""
    outer = scope_of(function).node
    return outer if isinstance(outer, ast.ClassDef) else None


def annotation_around(node: ast.AST) -> ast.expr | None:
    """The whole annotation that the node is part of."""
    for outer in ancestors(node):
        if not isinstance(outer, ast.expr | ast.keyword):
            is_annotation = node is getattr(outer, "annotation", None) or node is getattr(outer, "returns", None)
            return node if is_annotation and isinstance(node, ast.expr) else None
        node = outer
    return None


def call_of(node: ast.AST) -> ast.Call | None:
    """The call that calls this expression."""
    outer = parent(node)
    return outer if isinstance(outer, ast.Call) and outer.func is node else None


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((given.value for given in call.keywords if given.arg == name), None)


def argument(call: ast.Call, position: int, *names: str) -> ast.expr | None:
    """An argument that may be given by position, or by any of the names."""
    if position < len(call.args) and not any(isinstance(given, ast.Starred) for given in call.args[: position + 1]):
        return call.args[position]
    return next((given.value for given in call.keywords if given.arg in names), None)


def has_unpacking(call: ast.Call) -> bool:
    return any(isinstance(given, ast.Starred) for given in call.args) or any(not given.arg for given in call.keywords)


def string_value(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c` and for `c`; empty for any other expression."""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and string_value(statement.value) is not None


def is_main_guard(node: ast.AST) -> bool:
    if not isinstance(node, ast.If) or not isinstance(test := node.test, ast.Compare):
        return False
    return "__name__" in map(last_name, (test.left, *test.comparators)) and ast.unparse(test) in _MAIN_TESTS


def is_type_checking_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING"


def guard_around(node: Any) -> ast.If | None:
    """The top-level `if __name__ == "__main__":` or `if TYPE_CHECKING:` whose body, dead on import, holds the node."""
    for guard in module_of(node).fact(_guards):
        if guard.body[0].lineno <= node.lineno <= last_line(guard.body[-1]) and not is_inside(node, guard.test):
            return guard
    return None


_MAIN_TESTS = ("__name__ == '__main__'", "'__main__' == __name__")


def _guards(module: Module) -> list[ast.If]:
    top_level = [statement for statement in module.tree.body if isinstance(statement, ast.If)]
    return [guard for guard in top_level if is_main_guard(guard) or is_type_checking_guard(guard)]


def first_line(node: Any) -> int:
    """A decorated definition starts at its first decorator."""
    line: int = min((part.lineno for part in getattr(node, "decorator_list", ())), default=node.lineno)
    return line


def last_line(node: Any) -> int:
    line: int = node.end_lineno
    return line


def span(node: Any) -> tuple[int, int]:
    module = module_of(node)
    return module.offset(node.lineno, node.col_offset), module.offset(node.end_lineno, node.end_col_offset)


def column_of(node: Any) -> int:
    """1-based, in characters."""
    return span(node)[0] - module_of(node).line_start(node.lineno) + 1


def text_of(node: ast.AST) -> str:
    start, end = span(node)
    return module_of(node).text[start:end]
