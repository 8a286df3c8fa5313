"""The flow graph's edges, forward: one step from a node that holds a value."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dagfix.analysis.flow import containers
from dagfix.analysis.flow.backward import Backward
from dagfix.analysis.flow.calls import defaults, parameters
from dagfix.analysis.flow.callsites import CallSites, final_call
from dagfix.analysis.flow.holders import ENTRY, ITEM, Attribute, End, Holder, Step, Use
from dagfix.analysis.flow.objects import Objects, is_property
from dagfix.analysis.flow.values import is_mutating_method
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.reaching import reached
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import (
    class_around,
    function_around,
    last_name,
    parent,
    scope_of,
    symbol_of,
)

if TYPE_CHECKING:
    from dagfix.analysis.project import Project

_DEEPEST = 6
_MAKERS = ("dict", "list", "set", "collections.OrderedDict", "collections.defaultdict", "copy.copy", "copy.deepcopy")
_DISPLAYS = ast.Dict | ast.List | ast.Set | ast.DictComp | ast.ListComp | ast.SetComp | ast.BinOp


class Forward:
    def __init__(self, project: Project, sites: CallSites, backward: Backward) -> None:
        self._project = project
        self._names = project.names
        self._sites = sites
        self._backward = backward
        self._objects = Objects(sites)

    def steps(self, holder: Holder) -> list[Step]:
        node = holder.node
        if len(holder.path) > _DEEPEST:
            return [End(Use.ESCAPED, holder, obstacle=Obstacle.at(node, "it is nested too deeply to follow"))]
        if isinstance(node, ast.arg | ast.alias | Function | ast.ClassDef):
            return list(self._bound(holder))
        if isinstance(node, ast.AugAssign):
            return list(self._stored(holder.at(node.target)))
        if not isinstance(getattr(node, "ctx", None), ast.Store):
            return self._used(holder)
        # The target of `+=` holds the old value, and the statement holds the new one.
        return list(self._grown(holder) if isinstance(parent(node), ast.AugAssign) else self._stored(holder))

    def _stored(self, holder: Holder) -> Iterator[Step]:
        match holder.node:
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                yield from containers.unpacked(holder, targets)
            case ast.Subscript(value=container, slice=key):
                yield from self._put(holder.inside(container, containers.entry_of(self._names, key)), holder)
            case ast.Attribute() as target if symbol := self._names.definition(target):
                yield from (Holder(use, holder.path) for use in self._names.references(symbol))
            case ast.Attribute(value=owner, attr=name):
                yield from self._put(holder.inside(owner, Attribute(name, None)), holder)
            case _:
                yield from self._bound(holder)

    def _bound(self, holder: Holder) -> Iterator[Step]:
        node, symbol = holder.node, symbol_of(holder.node)
        if symbol is None:
            return
        yield from self._reads(holder, symbol)
        if obstacle := self._project.exposure.of(symbol):
            yield End(Use.ESCAPED, holder, obstacle=obstacle)
        owner = symbol.scope.node
        if isinstance(owner, ast.ClassDef):
            yield Holder(owner, (Attribute(symbol.name, owner, of_class=True), *holder.path))
        elif isinstance(owner, Function) and parameters(owner)[:1] == [node]:
            yield from self._objects.through_super(holder, owner)
        if isinstance(node, ast.ClassDef) and holder.path:
            yield from self._objects.shown_to_library(holder)

    def _reads(self, holder: Holder, symbol: Symbol) -> Iterator[Holder]:
        reads = reached(symbol, holder.node)
        if symbol.scope.outer:
            return (holder.at(read) for read in reads)
        elsewhere = (use for use in self._names.references(symbol) if symbol_of(use) is not symbol)
        return (Holder(read, holder.path) for read in (*reads, *elsewhere))

    def _grown(self, holder: Holder) -> Iterator[Step]:
        """Either side of `+=`."""
        statement = parent(holder.node)
        assert isinstance(statement, ast.AugAssign)
        if not holder.path or not isinstance(statement.op, ast.Add | ast.BitOr):
            same = (holder.at(statement),) if holder.node is statement.target else ()
            yield End(Use.COMPUTED, holder, beyond=same, results=(statement,))
            return
        grown = (
            holder.opened(statement).inside(statement, ITEM) if type(holder.path[0]) is int else holder.at(statement)
        )
        yield grown
        if holder.node is statement.value:
            yield from self._put(grown.at(statement.target), holder)

    def _put(self, container: Holder, put: Holder) -> Iterator[Step]:
        """All that holds the container now holds the value, so the trail starts anew where the container was made."""
        key, is_lost = container.path[0], False
        for origin, calls in self._backward.origins(container.node, container.calls):
            held = Holder(origin, container.path[1:], calls)
            callee = origin.func if isinstance(origin, ast.Call) else None
            owner = self._backward.class_made(origin)
            if isinstance(origin, ast.Constant):
                continue
            if isinstance(key, Attribute) and isinstance(origin, ast.ClassDef):
                yield held.inside(origin, Attribute(key.name, origin, of_class=True))
            elif isinstance(key, Attribute) and isinstance(origin, ast.Call) and (owner or self._is_namespace(origin)):
                yield from self._objects.made(held, origin, Attribute(key.name, owner))
            elif not isinstance(key, Attribute) and self._makes_container(origin, callee):
                yield held.inside(origin, key)
            else:
                is_lost = True
        if is_lost:
            yield End(Use.STORED, put, self._name_of(container), beyond=tuple(self._perhaps_holding(container)))

    def _makes_container(self, origin: ast.AST, callee: ast.expr | None) -> bool:
        if callee:
            return self._names.qualified(callee) in _MAKERS or last_name(callee) == "copy"
        return isinstance(origin, _DISPLAYS) or getattr(parent(origin), "kwarg", None) is origin

    def _is_namespace(self, call: ast.Call) -> bool:
        return self._names.qualified(call.func) in ("types.SimpleNamespace", "argparse.Namespace")

    @staticmethod
    def _name_of(container: Holder) -> str | None:
        key = container.path[0]
        return key.name if isinstance(key, Attribute) else key if isinstance(key, str) else None

    def _perhaps_holding(self, container: Holder) -> Iterator[Holder]:
        key, node = container.path[0], container.node
        if isinstance(key, Attribute):
            reads = (read for read in self._sites.attributes(key.name) if isinstance(read.ctx, ast.Load))
            yield from (Holder(read, container.path[1:]) for read in reads if not self._names.origins(read))
        elif symbol := self._names.definition(node):
            yield from (Holder(binding, container.path) for binding in symbol.bindings)
        elif isinstance(node, ast.Subscript):
            yield from self._perhaps_holding(container.inside(node.value, containers.entry_of(self._names, node.slice)))
        elif isinstance(node, ast.Attribute):
            yield from self._perhaps_holding(container.inside(node.value, Attribute(node.attr, None)))

    def _used(self, holder: Holder) -> list[Step]:
        key = holder.path[0] if holder.path else None
        if around := containers.into_display(self._names, holder):
            return [around]
        if isinstance(key, Attribute):
            own = self._objects.onward(holder, key)
        else:
            own = containers.from_container(self._names, holder) if holder.path else None
        return list(self._used_whole(holder)) if own is None else own

    def _used_whole(self, holder: Holder) -> Iterator[Step]:
        node, outer = holder.node, parent(holder.node)
        match outer:
            case ast.Assign(targets=targets):
                yield from map(holder.at, targets)
            case ast.AnnAssign(target=target, value=value) if node is value:
                yield holder.at(target)
            case ast.NamedExpr(target=target):
                yield from map(holder.at, (target, outer))
            case ast.AugAssign():
                yield from self._grown(holder)
            case ast.IfExp() | ast.Await() if node is not getattr(outer, "test", None):
                yield holder.at(outer)
            case ast.BoolOp(values=options):
                yield from [End(Use.TESTED, holder)] if node is not options[-1] and not holder.path else ()
                yield holder.at(outer)
            case ast.Return() | ast.Yield() | ast.YieldFrom() | ast.Lambda():
                yield from self._returned(holder, outer)
            case ast.arguments() if isinstance(function := parent(outer), Function):
                named = (one for one in parameters(function) if defaults(function).get(one.arg) is node)
                yield from self._unless_decorated(holder, function, [Holder(one, holder.path) for one in named], None)
            case ast.Call(func=callee) if node is callee:
                yield End(Use.CALLED, holder, call=outer, results=(outer,))
            case ast.Call() | ast.keyword() | ast.Starred() if isinstance(call := _call_around(outer), ast.Call):
                yield from self._passed(holder, call)
            case _ if outer and not isinstance(outer, ast.Expr):
                yield from _looked_at(holder, outer)

    def _returned(self, holder: Holder, exit: ast.AST) -> Iterator[Step]:
        function = function_around(exit)
        if isinstance(exit, ast.Lambda) or function is None or scope_of(exit).unit.node is not function:
            yield End(Use.RETURNED, holder, results=(exit,))
            return
        result = holder.inside(exit, ITEM) if isinstance(exit, ast.Yield) else holder
        if holder.calls and holder.calls[-1][0] is function:
            callers, is_all = [Holder(holder.calls[-1][1], result.path, holder.calls[:-1])], True
        else:
            uses = self._sites.uses(function)
            found = [use if is_property(function) else final_call(use) for use in uses]
            callers = [Holder(call, result.path) for call in found if call]
            symbol = symbol_of(function)
            is_all = bool(found) and None not in found and not (symbol and self._project.exposure.of(symbol))
            is_all = is_all and not (
                class_around(function) and function.name.startswith("__") and function.name.endswith("__")
            )
        if not self._sites.is_plain(function):
            yield End(Use.RETURNED, holder, function.name, beyond=tuple(callers))
            return
        yield from callers
        yield from () if is_all else [End(Use.RETURNED, holder, function.name)]

    def _passed(self, holder: Holder, call: ast.Call) -> Iterator[Step]:
        outer = parent(holder.node)
        name = outer.arg if isinstance(outer, ast.keyword) else None
        is_unpacked = outer is not call and name is None
        if is_unpacked and (not holder.path or isinstance(holder.path[0], Attribute)):
            takers = (one for function in self._backward.targets(call) for one in ast.iter_child_nodes(function.args))
            yield End(Use.OPENED, holder, call=call, results=(call, *(one for one in takers if type(one) is ast.arg)))
            return
        container = containers.put_by_method(holder, call, name)
        if container and not self._backward.targets(call) and not self._names.qualified(call.func):
            yield from self._put(container, holder)
            yield from [holder.at(call)] if last_name(call.func) == "setdefault" else ()
            return
        if is_unpacked:
            name = holder.path[0] if isinstance(holder.path[0], str) else None
            holder = holder.opened(holder.node)
        yield from self._into_callee(holder, call, name)

    def _into_callee(self, holder: Holder, call: ast.Call, name: str | None) -> Iterator[Step]:
        dotted, owner = self._names.qualified(call.func), self._backward.class_made(call)
        is_default = last_name(call.func) in ("get", "pop") and not dotted and call.args[1:] == [holder.node]
        if (dotted == "typing.cast" and call.args[1:] == [holder.node]) or (is_default and self._is_dict(call.func)):
            yield holder.at(call)
        elif name and self._is_namespace(call):
            yield holder.inside(call, Attribute(name, None))
        elif owner and (field := self._record_field(owner, call, holder.node, name)):
            yield from self._objects.made(holder, call, Attribute(field, owner))
        elif functions := self._backward.targets(call):
            for function in functions:
                given = [
                    one.entering(parameter, function, call)
                    for parameter, one in self._given(holder, function, call, name)
                ]
                yield from self._unless_decorated(holder, function, given, call, name)
        else:
            yield End(
                Use.ARGUMENT, holder, name, call, beyond=(holder.at(call),) if is_default else (), results=(call,)
            )

    def _is_dict(self, method: ast.expr) -> bool:
        origins = self._backward.origins(method.value) if isinstance(method, ast.Attribute) else []
        return all(self._makes_container(origin, getattr(origin, "func", None)) for origin, _ in origins)

    def _record_field(self, owner: ast.ClassDef, call: ast.Call, node: ast.AST, name: str | None) -> str | None:
        fields = self._objects.record_fields(owner) or []
        is_aligned = not any(isinstance(given, ast.Starred) for given in call.args)
        by_position = dict(zip(call.args, fields, strict=False)) if is_aligned else {}
        return name if name in fields else by_position.get(node)  # type: ignore[call-overload]

    def _given(
        self, holder: Holder, function: Function, call: ast.Call, name: str | None
    ) -> list[tuple[ast.arg, Holder]]:
        node, named, header = holder.node, parameters(function), function.args
        bound = self._sites.arguments(function, call)
        if found := [one for one in named if one.arg == name or bound.get(one.arg) is node]:
            return [(found[0], holder)]
        is_keyword = isinstance(parent(node), ast.keyword)
        rest = header.kwarg if is_keyword else header.vararg
        collected = [(rest, holder.inside(node, (name or ENTRY) if is_keyword else ITEM))] if rest else []
        is_unplaced = name is None and (is_keyword or any(isinstance(given, ast.Starred) for given in call.args))
        return [*((one, holder) for one in named if one.arg not in bound and is_unplaced), *collected]

    def _unless_decorated(
        self, holder: Holder, function: Function, given: list[Holder], call: ast.Call | None, name: str | None = None
    ) -> list[Step]:
        """A decorator, or Airflow in building an operator, gets the argument first."""
        if given and self._sites.is_plain(function) and not (call and self._project.classes.operator_built(call)):
            return [*given]
        return [End(Use.ARGUMENT, holder, name, call, beyond=tuple(given), results=(call,) if call else ())]


def _call_around(outer: ast.AST) -> ast.AST | None:
    return outer if isinstance(outer, ast.Call) else parent(outer)


def _looked_at(holder: Holder, outer: ast.AST) -> Iterator[End]:
    node = holder.node
    match outer:
        case ast.Attribute(attr=name):
            is_change = not isinstance(outer.ctx, ast.Load) or is_mutating_method(outer)
            yield from [End(Use.CHANGED, holder, name)] if is_change and not holder.path else ()
            yield from [End(Use.MEMBER, holder, name, results=(outer,))] if containers.is_read(outer) else ()
        case ast.Subscript(value=owner) if owner is node:
            yield from () if isinstance(outer.ctx, ast.Load) or holder.path else [End(Use.CHANGED, holder)]
            yield from [End(Use.OPENED, holder, results=(outer,))] if containers.is_read(outer) else ()
        case ast.For(target=target) | ast.AsyncFor(target=target) | ast.comprehension(target=target) if (
            node is outer.iter
        ):
            yield End(Use.OPENED, holder, results=(target,))
        case ast.Starred():
            yield End(Use.OPENED, holder, results=tuple(filter(None, [parent(outer)])))
        case ast.withitem(optional_vars=target):
            yield End(Use.MEMBER, holder, "__enter__", beyond=(holder.at(target),) if target else ())
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if node in outer.decorator_list:
            yield End(Use.CALLED, holder, results=(outer,))
        case ast.Compare(ops=operators):
            is_identity = all(isinstance(operator, ast.Is | ast.IsNot) for operator in operators)
            yield from () if holder.path and is_identity else [End(Use.TESTED, holder)]
        case ast.If() | ast.IfExp() | ast.While() | ast.comprehension() | ast.UnaryOp(op=ast.Not()):
            yield from () if holder.path else [End(Use.TESTED, holder)]
        case ast.Assert(test=test) if node is test:
            yield from () if holder.path else [End(Use.TESTED, holder)]
        case _:
            is_lookup = isinstance(outer, ast.Subscript | ast.Slice)
            yield End(Use.COMPUTED, holder, results=(outer,) if isinstance(outer, ast.expr) and not is_lookup else ())
