"""Reads whether a sensor's own `execute` can run again at every poke."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dagfix.catalog.facts import ALWAYS_DEFERS, EXECUTE_WORKS
from dagfix.catalog.reader.syntax import Function, is_logging, is_super, last_name, own_attribute, self_name

_PURE = frozenset({"super", "isinstance", "len", "str", "bool", "timedelta"})


def execute_trait(execute: Function) -> str | None:
    """None if, unless asked to defer, it does nothing but hand over to its base."""
    self = self_name(execute)
    path = list(_when_not_deferrable(execute.body, self))
    calls = list(_calls(path))
    if not any(_hands_over(call) for call in calls):
        return ALWAYS_DEFERS if any(last_name(call.func) == "defer" for call in calls) else EXECUTE_WORKS
    # A reschedule is an exception, which a `try` would see.
    if any(isinstance(node, ast.Try) for statement in path for node in ast.walk(statement)):
        return EXECUTE_WORKS
    work = [call for call in calls if not _hands_over(call) and own_attribute(call.func, self) not in ("poke", "defer")]
    return EXECUTE_WORKS if work or _defers_first(calls) else None


def does_work(method: Function) -> bool:
    """Whether it does more than log and call the same method of its base."""
    return any(last_name(call.func) != method.name for call in _calls(method.body))


def _hands_over(call: ast.Call) -> bool:
    match call.func:
        case ast.Attribute(value=ast.Name(id=base), attr="execute"):
            return base[0].isupper() and not base.isupper()
        case ast.Attribute(value=base, attr="execute"):
            return is_super(base)
    return False


def _defers_first(calls: list[ast.Call]) -> bool:
    waits = (call for call in calls if _hands_over(call) or last_name(call.func) == "defer")
    return not _hands_over(min(waits, key=lambda call: call.lineno))


def _calls(block: list[ast.stmt]) -> Iterator[ast.Call]:
    pending: list[ast.AST] = list(block)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call) and not is_logging(node) and last_name(node.func) not in _PURE:
            yield node
        if not isinstance(node, ast.Raise) and not (isinstance(node, ast.Call) and last_name(node.func) == "defer"):
            pending += ast.iter_child_nodes(node)


def _when_not_deferrable(block: list[ast.stmt], self: str | None) -> Iterator[ast.stmt]:
    for statement in block:
        taken = [statement]
        if isinstance(statement, ast.If) and (holds := _holds(statement.test, self)) is not None:
            taken = list(_when_not_deferrable(statement.body if holds else statement.orelse, self))
        yield from taken
        if taken and isinstance(taken[-1], ast.Return | ast.Raise):
            return


def _holds(test: ast.expr, self: str | None) -> bool | None:
    """The value of a test when `self.deferrable` is false, if that settles it."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            inner = _holds(operand, self)
            return None if inner is None else not inner
        case ast.BoolOp(op=operator, values=[first, *_]):
            decisive = isinstance(operator, ast.Or)
            return decisive if _holds(first, self) is decisive else None
        case ast.Compare(left=left, ops=[ast.Is() | ast.Eq()], comparators=[ast.Constant(value=bool(expected))]):
            inner = _holds(left, self)
            return None if inner is None else inner is expected
    return False if own_attribute(test, self) == "deferrable" else None
