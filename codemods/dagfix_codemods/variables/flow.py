"""Follows a value from an expression to every place where it ends up, as if it were a template."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from dagfix.analysis.airflow.api import decorator_name
from dagfix.analysis.flow.calls import callers, defaults, defined_function, parameter_given, parameters
from dagfix.analysis.flow.constants import Constant, constant_holding
from dagfix.analysis.flow.strings import HOLE, known_text
from dagfix.analysis.flow.values import changes_in_place
from dagfix.analysis.libraries.known_calls import MUTATORS
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import function_around, last_name, parent, symbol_of
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.variables.carrier import ANY, Carrier
from dagfix_codemods.variables.containers import contained, is_none_test, key_of, leaves_value_alone, loop_variable
from dagfix_codemods.variables.fields import USED_IN_A_TASK, Field, fields_reached
from dagfix_codemods.variables.logs import log_line_showing
from dagfix_codemods.variables.strings import INSIDE_JINJA, built_into, is_inside_jinja

_MAX_DEPTH = 6


@dataclass
class Flow:
    fields: list[Field] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    """Of the references to constants that need the real value. With any, a template serves only some uses."""
    settled: set[ast.expr] = field(default_factory=set)
    """References to constants for which the template will do."""
    carrying: set[ast.expr] = field(default_factory=set)
    """Those too, and the ones that lead both to a field and to a use of the real value."""
    staying: set[Constant] = field(default_factory=set)
    """Constants that hold the template."""
    logs: list[ast.Call] = field(default_factory=list)
    """Parse-time log lines that would show the template in place of the value."""

    @property
    def main_obstacle(self) -> Obstacle:
        """A use in a task alone would not keep the read in the parse, so any other is the one to name."""
        return min(self.obstacles, key=lambda obstacle: obstacle.reason == USED_IN_A_TASK)

    def include(self, other: "Flow") -> None:
        self.fields += other.fields
        self.obstacles += other.obstacles
        self.settled |= other.settled
        self.carrying |= other.carrying
        self.staying |= other.staying
        self.logs += other.logs


class Tracer:
    """Raises `Blocked` where the value is looked at, unless only one of a constant's references is to blame."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self._open: list[Symbol | Function] = []
        self._flows: dict[tuple[Symbol, Carrier], Flow] = {}

    def trace(self, start: ast.expr, carrier: Carrier) -> Flow:
        node = start
        while step := built_into(self._names, node, carrier) or contained(self._names, node, carrier):
            node, carrier = step
            if len(carrier.path) > _MAX_DEPTH:
                raise Blocked.at(node, "the value is nested too deeply to follow")
        holder = constant_holding(start)
        if holder and holder.value is node and self._can_stand_twice(holder, start, carrier):
            return self._through_constant(holder, carrier)
        flow = Flow()
        for onward in self._handed_on(node, carrier):
            if onward.obstacles:
                raise Blocked(onward.main_obstacle)
            flow.fields += onward.fields
            flow.logs += onward.logs
        return flow

    def _can_stand_twice(self, holder: Constant, start: ast.expr, carrier: Carrier) -> bool:
        """Once with the template, and once with the value."""
        calls = (node for node in ast.walk(holder.value) if isinstance(node, ast.Call) and node is not start)
        only_builds = all(last_name(call.func) in ("format", "join", "str", "get", "dict") for call in calls)
        return only_builds and not (carrier.path and any(changes_in_place(self._names, holder.symbol)))

    def _through_constant(self, holder: Constant, carrier: Carrier) -> Flow:
        if obstacle := self._project.exposure.of(holder.symbol):
            raise Blocked(obstacle)
        if holder.symbol in self._open:
            return Flow()
        if (holder.symbol, carrier) not in self._flows:
            self._open.append(holder.symbol)
            flow = Flow()
            for reference in self._names.references(holder.symbol):
                flow.include(self.trace_reference(reference, reference, carrier))
            flow.staying |= {holder} if flow.fields else set()
            self._open.remove(holder.symbol)
            self._flows[holder.symbol, carrier] = flow
        return self._flows[holder.symbol, carrier]

    def trace_reference(self, reference: ast.expr, start: ast.expr, carrier: Carrier) -> Flow:
        try:
            flow = self.trace(start, carrier)
        except Blocked as blocked:
            return Flow(obstacles=[blocked.obstacle])
        if not flow.fields:
            return flow
        settled = flow.settled if flow.obstacles else flow.settled | {reference}
        return replace(flow, settled=settled, carrying=flow.carrying | {reference})

    def _handed_on(self, node: ast.expr, carrier: Carrier) -> Iterator[Flow]:
        """Where the value goes once it has left its expression."""
        outer = parent(node)
        if (
            leaves_value_alone(self._names, node, carrier)
            if carrier.path
            else is_none_test(outer) and not carrier.is_typed
        ):
            return
        if not carrier.is_typed and (log := log_line_showing(self._project, node)):
            yield Flow(logs=[log])
        elif isinstance(outer, ast.Assign | ast.AnnAssign | ast.AugAssign):
            yield from self._assigned(outer, carrier)
        elif variable := loop_variable(node, carrier):
            yield from self._stored(variable, carrier.opened())
        elif isinstance(outer, ast.Return) and (function := function_around(outer)):
            yield from self._returned(function, outer, carrier)
        elif isinstance(outer, ast.arguments) and isinstance(owner := parent(outer), Function):
            self._check_plain(owner)
            name = next(name for name, default in defaults(owner).items() if default is node)
            yield from self._stored(next(found for found in parameters(owner) if found.arg == name), carrier)
        elif isinstance(outer, ast.keyword | ast.Call) and getattr(outer, "func", None) is not node:
            yield from self._passed(node, carrier)
        else:
            raise Blocked.at(node, self._looked_at(node))

    def _assigned(self, statement: ast.Assign | ast.AnnAssign | ast.AugAssign, carrier: Carrier) -> Iterator[Flow]:
        if isinstance(statement, ast.AugAssign) and (not isinstance(statement.op, ast.Add) or carrier.is_typed):
            raise Blocked.at(statement, "Python code computes with the value")
        for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
            if isinstance(target, ast.Subscript) and isinstance(statement, ast.Assign):
                yield from self._put_into(target.value, carrier.inside(key_of(self._names, target.slice)))
            else:
                yield from self._stored(target, carrier)

    def _put_into(self, container: ast.expr, carrier: Carrier) -> Iterator[Flow]:
        """Only into a dict or list that was made under this name, so that no other name sees it."""
        symbol = symbol_of(container)
        values = [getattr(parent(binding), "value", None) for binding in symbol.bindings] if symbol else [None]
        is_copy = [
            isinstance(value, ast.Call) and last_name(value.func) in ("dict", "list", "copy") for value in values
        ]
        if not all(copy or isinstance(value, ast.Dict | ast.List) for value, copy in zip(values, is_copy, strict=True)):
            raise Blocked.at(container, "it is stored in an object that cannot be followed")
        yield from self._stored(container, carrier)

    def _stored(self, target: ast.AST, carrier: Carrier) -> Iterator[Flow]:
        symbol = symbol_of(target)
        owner = symbol.scope.node if symbol else None
        if symbol is None or (isinstance(owner, ast.ClassDef) and not self._is_namespace(owner)):
            raise Blocked.at(target, "it is stored in an object that cannot be followed")
        if obstacle := self._project.exposure.of(symbol):
            raise Blocked(obstacle)
        growing = [found for binding in symbol.bindings if isinstance(found := parent(binding), ast.AugAssign)]
        if growing and not carrier.path:
            if carrier.is_typed or not all(isinstance(found.op, ast.Add) for found in growing):
                raise Blocked.at(growing[0], "Python code computes with the value")
            pieces = [known_text(self._names, getattr(parent(binding), "value", None)) for binding in symbol.bindings]
            if any(map(is_inside_jinja, pieces)):
                raise Blocked.at(growing[0], INSIDE_JINJA)
            opening = pieces[0] if len(growing) == len(pieces) - 1 else ""
            carrier = carrier.between(opening + HOLE, HOLE)
        references = self._names.references(symbol)
        if isinstance(owner, ast.ClassDef):
            # Any attribute of that name may be this one.
            attributes = (found for module in self._project.modules.values() for found in module.nodes(ast.Attribute))
            references += [
                found for found in attributes if found.attr == symbol.name and not self._names.origins(found)
            ]
        yield from self._each(symbol, references, carrier)

    def _is_namespace(self, definition: ast.ClassDef) -> bool:
        """A plain class that only holds settings, and is only used as `Class.NAME`."""
        symbol = symbol_of(definition)
        if symbol is None or definition.bases or definition.decorator_list or self._project.exposure.of(symbol):
            return False
        uses = map(parent, self._names.references(symbol))
        has_methods = any(isinstance(member, Function) for member in definition.body)
        return not has_methods and all(isinstance(use, ast.Attribute) and use.attr != "__dict__" for use in uses)

    def _each(self, holder: Symbol | Function, places: list[ast.expr], carrier: Carrier) -> Iterator[Flow]:
        # Twice round, so that `path = path + ".sql"` is seen with its ending.
        if self._open.count(holder) < (2 if isinstance(holder, Symbol) and len(holder.bindings) in (2, 3) else 1):
            self._open.append(holder)
            try:
                yield from [self.trace(place, carrier) for place in places]
            finally:
                self._open.remove(holder)

    def _returned(self, function: Function, statement: ast.Return, carrier: Carrier) -> Iterator[Flow]:
        self._check_plain(function)
        calls = callers(self._names, function)
        if not calls:
            raise Blocked.at(statement, self._looked_at(statement, "it is returned to callers that cannot be found"))
        yield from self._each(function, list(calls), carrier)

    def _check_plain(self, function: Function) -> None:
        """Its arguments arrive, and its result leaves, as they are."""
        for decorator in function.decorator_list:
            dotted = self._names.qualified(decorator.func if isinstance(decorator, ast.Call) else decorator) or ""
            if decorator_name(self._names, decorator) != "task_group" and not dotted.startswith("functools."):
                raise Blocked.at(function, self._looked_at(function.body[0], "a decorator gets the value"))
        if self._project.phases.may_run_in_task(function.body[0]):
            raise Blocked.at(function, USED_IN_A_TASK)

    def _passed(self, node: ast.expr, carrier: Carrier) -> Iterator[Flow]:
        outer = parent(node)
        call = parent(outer) if isinstance(outer, ast.keyword) else outer
        assert isinstance(call, ast.Call)
        name = outer.arg if isinstance(outer, ast.keyword) else None
        if isinstance(outer, ast.keyword) and name is None:
            if not carrier.path or not isinstance(carrier.path[0], str):
                raise Blocked.at(node, "it is passed with ** under a computed name")
            name, carrier = carrier.path[0], carrier.opened()
        if reached := fields_reached(self._project, call, name, node, carrier):
            yield Flow(reached)
        elif function := defined_function(self._names, call.func):
            yield from self._into_function(function, call, name, node, carrier)
        elif isinstance(call.func, ast.Attribute) and call.func.attr in MUTATORS & {"append", "extend", "update"}:
            is_item = call.func.attr == "append" or name is not None
            yield from self._put_into(call.func.value, carrier.inside(name or ANY) if is_item else carrier)
        else:
            raise Blocked.at(node, self._looked_at(node, "it is passed to a call that needs the value itself"))

    def _into_function(
        self, function: Function, call: ast.Call, name: str | None, node: ast.expr, carrier: Carrier
    ) -> Iterator[Flow]:
        self._check_plain(function)
        named = next((symbol_of(found) for found in parameters(function) if found.arg == name), None)
        if parameter := named or parameter_given(function, call, node):
            yield from self._stored(parameter.bindings[0], carrier)
        elif name and function.args.kwarg:
            yield from self._stored(function.args.kwarg, carrier.inside(name))
        else:
            raise Blocked.at(node, "it is passed to a call that needs the value itself")

    def _looked_at(self, node: ast.AST, otherwise: str = "") -> str:
        if self._project.phases.may_run_in_task(node):
            return USED_IN_A_TASK
        is_choice = isinstance(parent(node), ast.If | ast.IfExp | ast.Compare | ast.For | ast.comprehension | ast.While)
        return otherwise or ("it decides an if or a loop" if is_choice else "Python code computes with the value")
