"""Where the values that a method is given go, and whether anything looks inside them.

The order of statements is ignored: a variable holds all that is ever assigned to it. That can only overstate.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from dagfix.catalog.facts import UNKNOWN
from dagfix.catalog.reader.syntax import Function, is_logging, is_name, last_name, own_attribute, self_name, text_of

# A value is known by its source: the name of a variable, or this and the name of an attribute of `self`.
ATTRIBUTE = "."

# These answer the same for a template as for its value.
_TYPE_CHECKS = frozenset({"isinstance", "callable", "bool", "type", "hasattr", "super", "id", "is_arg_set"})
_PRESENCE_CHECKS = frozenset({"any", "all", "exactly_one", "at_most_one"})
_NOT_TEXT = frozenset({"date", "datetime", "DateTime", "timedelta"})
_COPIES = frozenset({"cast", "copy", "deepcopy"})

_Flow = TypeVar("_Flow", bound="ValueFlow")


class ValueFlow:
    def __init__(self, function: Function) -> None:
        self.self_name = self_name(function)
        self._function = function
        self._assigned: defaultdict[str, set[str]] = defaultdict(set)
        self._inspected: set[str] = set()

    def run(self: _Flow) -> _Flow:
        for statement in self._function.body:
            self._visit(statement)
        return self

    def inspected(self) -> set[str]:
        """The sources whose content matters to the method."""
        return self.origins(self._inspected)

    def stored(self) -> dict[str, set[str]]:
        """The sources that each attribute of `self` receives."""
        targets = [target for target in self._assigned if target.startswith(ATTRIBUTE)]
        return {target.removeprefix(ATTRIBUTE): self.origins(self._assigned[target]) for target in targets}

    def origins(self, sources: Iterable[str]) -> set[str]:
        """These sources and all that reach them through local variables."""
        found, pending = set(), list(sources)
        while pending:
            source = pending.pop()
            if source not in found:
                found.add(source)
                if not source.startswith(ATTRIBUTE):
                    pending += self._assigned.get(source, ())
        return found

    def carried(self, node: ast.expr) -> set[str]:
        """The sources whose text is in the value of an expression, where Airflow would find and render it."""
        if attribute := own_attribute(node, self.self_name):
            return {ATTRIBUTE + (UNKNOWN if attribute == "__dict__" else attribute)}
        match node:
            case ast.Name(id=name):
                return {name}
            case ast.BoolOp(values=parts) | ast.List(elts=parts) | ast.Tuple(elts=parts):
                return self._all_carried(parts)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                self.carried(test)
                return self._all_carried([body, orelse])
            case ast.Dict(keys=keys, values=values):
                self.inspect(*filter(None, keys))
                return self._all_carried(values)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                self.carried(operand)
            case ast.Compare() if _tests_presence(node):
                self._all_carried([node.left, *node.comparators])
            case ast.Call():
                return self.called(node)
            case _:
                self._inspect_parts(node)
        return set()

    def called(self, call: ast.Call) -> set[str]:
        name = last_name(call.func)
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        is_plain = isinstance(call.func, ast.Name)
        if is_logging(call):
            return set()
        if is_plain and name in _TYPE_CHECKS | _PRESENCE_CHECKS:
            self._all_carried(arguments)
        elif name in _COPIES and arguments and not own_attribute(call.func, self.self_name):
            return self._all_carried(arguments)
        elif name == "getattr" and len(call.args) > 1 and is_name(call.args[0], self.self_name):
            return {ATTRIBUTE + text_of(call.args[1]), *self._all_carried(call.args[2:])}
        elif is_plain and name in ("locals", "vars", "eval", "exec"):
            self._inspected |= {
                self.self_name or "",
                *(each.arg for each in ast.walk(self._function.args) if isinstance(each, ast.arg)),
            }
        else:
            self.inspect(call.func, *arguments)
        return set()

    def assign(self, target: ast.expr, value: ast.expr) -> None:
        if attribute := own_attribute(target, self.self_name):
            self._assigned[ATTRIBUTE + attribute] |= self.carried(value)
            return
        match target, value:
            case ast.Name(id=name), _:
                self._assigned[name] |= self.carried(value)
            case ast.Tuple(elts=targets), ast.Tuple(elts=values) if len(targets) == len(values):
                for pair in zip(targets, values, strict=True):
                    self.assign(*pair)
            case _:
                self.inspect(target, value)

    def inspect(self, *nodes: ast.expr) -> None:
        self._inspected.update(self._all_carried(nodes))

    def _all_carried(self, nodes: Iterable[ast.expr]) -> set[str]:
        return {source for node in nodes for source in self.carried(node)}

    def _visit(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self.assign(target, value)
            case ast.AnnAssign(target=target, value=annotated):
                if annotated:
                    self.assign(target, annotated)
            case ast.If(test=test, body=body, orelse=orelse):
                self._visit_branches(test, body, orelse)
            case ast.Expr(value=value) | ast.Assert(test=value):
                self.carried(value)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                self._inspected.update(names)
            case ast.Raise():
                pass  # Only the wording of the error depends on the value.
            case _:
                self._inspect_parts(node)

    def _visit_branches(self, test: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt]) -> None:
        self.carried(test)
        inspected_before = set(self._inspected)
        for statement in body:
            self._visit(statement)
        match test:
            # Text, and so a template, never takes this branch.
            case ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name(id=name), kind]):
                if last_name(kind) in _NOT_TEXT and name not in inspected_before:
                    self._inspected.discard(name)
        for statement in orelse:
            self._visit(statement)

    def _inspect_parts(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.inspect(child)
            else:
                self._visit(child)


def _tests_presence(comparison: ast.Compare) -> bool:
    if all(isinstance(operator, ast.Is | ast.IsNot) for operator in comparison.ops):
        return True
    match comparison:
        case ast.Compare(ops=[ast.Eq() | ast.NotEq()], comparators=[ast.Constant(value=None | "")]):
            return True
    return False
