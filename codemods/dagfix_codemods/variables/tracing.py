"""Follows a value through the flow graph as if it were a template, to see which uses that would do for."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache

from dagfix.analysis.flow.constants import Constant, constant_holding
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.holders import Calls, End, Holder, Use
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import is_inside, last_name, parent
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.variables.fields import Field, Fields, inside_rendered_object
from dagfix_codemods.variables.logs import log_line_showing
from dagfix_codemods.variables.obstacles import USED_IN_A_TASK, obstacle_at
from dagfix_codemods.variables.surroundings import State, Surroundings, in_larger_string, in_string_after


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
    holders: set[ast.AST] = field(default_factory=set)
    """All that would hold the template."""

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
        self.holders |= other.holders


@dataclass
class _Stretch:
    """From one expression to the uses of its value, or else to the constant that it is a part of."""

    flow: Flow = field(default_factory=Flow)
    constant: Constant | None = None
    onward: list[State] = field(default_factory=list)
    """The references to that constant."""


class Tracer:
    """Use `project.fact(Tracer)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self._graph = project.fact(FlowGraph)
        self._fields = Fields(project)
        self._stretch = cache(self._follow)

    def trace(self, node: ast.expr, is_typed: bool, reference: ast.expr | None = None, calls: Calls = ()) -> Flow:
        """`reference` is the use of a constant that the node stands for."""
        first = Holder(node, (), calls), Surroundings(is_typed)
        order, earlier = [first], defaultdict[State, list[State]](list)
        for state in order:
            for later in self._stretch(state).onward:
                order += [] if later in earlier or later == first else [later]
                earlier[later].append(state)
        with_fields = _leading_to(lambda state: bool(self._stretch(state).flow.fields), order, earlier)
        with_obstacles = _leading_to(lambda state: bool(self._stretch(state).flow.obstacles), order, earlier)
        flow, unsettled = Flow(), set()
        for state in order:
            stretch, place = self._stretch(state), reference if state == first else state[0].node
            flow.include(stretch.flow)
            if state in with_fields:
                flow.staying |= {stretch.constant} if stretch.constant else set()
                flow.carrying |= {place} if isinstance(place, ast.expr) else set()
            if state in with_obstacles:
                unsettled.add(place)
        flow.settled = flow.carrying - unsettled
        return flow

    def _follow(self, start: State) -> _Stretch:
        stretch, constant = _Stretch(), constant_holding(start[0].node)
        pending, seen = [start], {start}
        is_inline = constant is not None
        for holder, around in pending:
            if (
                constant
                and is_inline
                and holder.node is constant.value
                and self._can_stand_twice(constant, start, holder)
            ):
                stretch.constant = constant
                stretch.onward += [
                    (Holder(use, holder.path), around) for use in self._names.references(constant.symbol)
                ]
                stretch.flow.holders.add(constant.symbol.bindings[0])
                continue
            is_inline = is_inline and constant is not None and is_inside(holder.node, constant.value)
            try:
                onward = self._steps(holder, around, stretch.flow)
            except Blocked as blocked:
                stretch.flow.obstacles.append(blocked.obstacle)
                if blocked.obstacle.reason != USED_IN_A_TASK:
                    break
                continue
            pending += [state for state in dict.fromkeys(onward) if state not in seen]
            seen.update(onward)
        stretch.flow.holders.update(holder.node for holder, _ in pending)
        return _Stretch(Flow(obstacles=stretch.flow.obstacles)) if stretch.flow.obstacles else stretch

    def _can_stand_twice(self, constant: Constant, start: State, holder: Holder) -> bool:
        """Once with the template, and once with the value."""
        calls = (node for node in ast.walk(constant.value) if isinstance(node, ast.Call) and node is not start[0].node)
        only_builds = all(last_name(call.func) in ("format", "join", "str", "get", "dict") for call in calls)
        is_changed = holder.path and self._graph.changes(constant.symbol)
        return only_builds and not is_changed and not self._project.exposure.of(constant.symbol)

    def _steps(self, holder: Holder, around: Surroundings, flow: Flow) -> list[State]:
        if not around.is_typed and (log := log_line_showing(self._project, holder.node)):
            flow.logs.append(log)
            return []
        if (built := in_larger_string(self._names, holder, around)) is not None:
            return built
        onward: list[State] = []
        for step in self._graph.steps(holder):
            onward += self._after(step, around, flow) if isinstance(step, End) else [(step, around)]
        return onward

    def _after(self, end: End, around: Surroundings, flow: Flow) -> list[State]:
        if end.use is Use.TESTED and _is_none_test(parent(end.node)) and not around.is_typed:
            return []
        if (built := in_string_after(self._names, end, around)) is not None:
            return built
        if made := inside_rendered_object(self._names, end):
            return [(made, around)]
        if end.use is Use.ARGUMENT and (fields := self._fields.reached(end, around)):
            flow.fields += fields
            return []
        raise Blocked(obstacle_at(self._project, end))


def _leading_to(
    is_goal: Callable[[State], bool], states: Iterable[State], earlier: dict[State, list[State]]
) -> set[State]:
    pending = list(filter(is_goal, states))
    found = set(pending)
    for state in pending:
        pending += [other for other in earlier.get(state, ()) if other not in found]
        found.update(earlier.get(state, ()))
    return found


def _is_none_test(node: ast.AST | None) -> bool:
    match node:
        case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[ast.Constant(value=None)]):
            return True
    return False
