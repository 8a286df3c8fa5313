"""The one flow graph: where a value goes and where it came from, through calls, objects, containers and files.

Use `project.fact(FlowGraph)`. Every answer is a "may": it holds for every path through the code.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from dagfix.analysis.flow.backward import Backward
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.forward import Forward
from dagfix.analysis.flow.holders import ENTRY, ITEM, End, Holder, Key, Step, Trail, Use
from dagfix.analysis.flow.values import assigned_value, constant
from dagfix.analysis.libraries.known_calls import CHANGE_THEIR_ARGUMENT
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import call_of, parent

if TYPE_CHECKING:
    from dagfix.analysis.project import Project

# Real trails have tens of holders. Objects that hold each other can give millions, one for each path of attributes.
_LONGEST_TRAIL, _LONGEST_WITH_CALLS = 1_000, 150
_TOO_FAR = "it goes too many ways to follow"

Onward = Callable[[End], Iterable[Holder]]
"""Says how a trail goes on from one of its ends."""


def stop(_: End) -> Iterable[Holder]:
    return ()


def same_value(end: End) -> Iterable[Holder]:
    """Also behind decorators, into an operator's constructor, and out of objects that are not known."""
    return end.beyond


def derived(end: End) -> Iterable[Holder]:
    """Also all that is computed from the value, or taken out of it."""
    return (*end.beyond, *(Holder(result, (), end.holder.calls) for result in end.results))


class FlowGraph:
    def __init__(self, project: Project) -> None:
        self._names = project.names
        self.sites = project.fact(CallSites)
        backward = Backward(project, self.sites)
        self.sources = backward.sources
        self.origins = backward.origins
        self.imported = backward.imported
        self.is_well_known = backward.is_well_known
        self.is_foreign = backward.is_foreign
        self._forward = Forward(project, self.sites, backward)
        self.holders = cache(self._holders)
        self.changes = cache(self._changes)
        self.followed_in_part: set[ast.AST] = set()
        """Those whose `holders` were too many to find them all."""
        self._steps: dict[Holder, list[Step]] = {}

    def steps(self, holder: Holder) -> list[Step]:
        """One step forward."""
        if holder not in self._steps:
            self._steps[holder] = self._forward.steps(holder)
        return self._steps[holder]

    def trail(
        self, *starts: ast.AST | Holder, onward: Onward = stop, within: Callable[[Holder], bool] | None = None
    ) -> Trail:
        """All that may hold the value of an expression, a parameter, a `def` or a `class`, and every use of it.

        A holder that is not `within` ends the trail, as STORED.
        """
        found = dict.fromkeys(start if isinstance(start, Holder) else Holder(start) for start in starts)
        holders, ends = list(found), dict[End, None]()
        for count, holder in enumerate(holders):
            if count == _LONGEST_TRAIL:
                ends[End(Use.ESCAPED, holders[0], obstacle=Obstacle.at(holders[0].node, _TOO_FAR))] = None
                break
            for step in self.steps(holder) if not within or within(holder) else [End(Use.STORED, holder)]:
                if isinstance(step, End):
                    ends[step] = None
                for reached in onward(step) if isinstance(step, End) else (step,):
                    # Without its calls a value returns to every caller, which loses nothing and merges many holders.
                    holder_reached = reached._replace(calls=()) if count > _LONGEST_WITH_CALLS else reached
                    if holder_reached not in found:
                        found[holder_reached] = None
                        holders.append(holder_reached)
        return Trail(holders, list(ends))

    def _holders(self, made: ast.AST) -> list[ast.AST]:
        """Every node that may be the very object that an expression makes, or a parameter is. It comes first."""
        trail = self.trail(made, onward=same_value)
        if len(trail.holders) > _LONGEST_TRAIL:
            self.followed_in_part.add(made)
        return list(dict.fromkeys(holder.node for holder in trail.holders if not holder.path))

    def _changes(self, symbol: Symbol) -> list[ast.AST]:
        """Where the object of a name, or a part of it, may be changed in place. Within a callee, the call."""
        if isinstance(value := assigned_value(symbol), ast.JoinedStr) or isinstance(constant(self._names, value), str):
            return []
        ends = self.uses_of_parts(*self._names.references(symbol))
        changes = (end for end in ends if end.use is Use.CHANGED or (end.obstacle and end.obstacle.reason == _TOO_FAR))
        return list(dict.fromkeys(map(self.place_of, changes)))

    def uses_of_parts(self, *starts: ast.AST, within: Callable[[Holder], bool] | None = None) -> list[End]:
        """Of the objects, and of all that is in them."""
        ends = self.trail(*starts, onward=self._parts, within=within).ends
        return [replace(end, use=Use.CHANGED) if self._is_changed_in_place(end) else end for end in ends]

    def _is_changed_in_place(self, end: End) -> bool:
        """By `+=`, unless that adds text or a number, or by a function such as `random.shuffle`."""
        outer = parent(end.node)
        if end.path:
            return False
        if end.use is Use.COMPUTED and isinstance(outer, ast.AugAssign) and outer.target is end.node:
            return not _is_text_or_number(outer.value)
        is_first = end.use is Use.ARGUMENT and end.call is not None and end.call.args[:1] == [end.node]
        return bool(is_first and end.call and self._names.qualified(end.call.func) in CHANGE_THEIR_ARGUMENT)

    @staticmethod
    def place_of(end: End) -> ast.AST:
        return end.holder.calls[0][1] if end.holder.calls else parent(end.node) or end.node

    def _parts(self, end: End) -> Iterator[Holder]:
        yield from end.beyond
        outer = parent(end.node)
        if end.path or end.use not in (Use.MEMBER, Use.OPENED, Use.ARGUMENT, Use.COMPUTED):
            return
        if isinstance(outer, ast.Attribute) and not call_of(outer):
            yield end.holder.at(outer)
        elif end.call and end.call.args[:1] == [end.node] and self._names.qualified(end.call.func) == "getattr":
            yield end.holder.at(end.call)
        elif not (end.call and self._names.qualified(end.call.func) == "copy.deepcopy"):
            keys: tuple[Key, ...] = (ENTRY, ITEM)
            steps = (step for key in keys for step in self.steps(end.holder.inside(end.node, key)))
            yield from (step for step in steps if isinstance(step, Holder))


def _is_text_or_number(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Mult):
        return _is_text_or_number(node.left) or _is_text_or_number(node.right)
    return isinstance(node, ast.Constant | ast.JoinedStr)
