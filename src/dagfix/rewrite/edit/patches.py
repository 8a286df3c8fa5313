"""Edits that may lie inside one another: a block moves while a call in it loses an argument."""

import ast
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import first_line, module_of, span
from dagfix.project.source import Source
from dagfix.rewrite.edit.splice import splice
from dagfix.rewrite.engine.change import Edit
from dagfix.rewrite.engine.codemod import Blocked

Span = tuple[int, int]


class Layer(IntEnum):
    """Of two patches of one node, the one in the higher layer takes in the other."""

    INSIDE = 0
    """Its arguments, its name or its text."""
    EXPRESSION = 1
    STATEMENT = 2
    BESIDE = 3
    """Lines above or below a statement. They take in nothing, stay if it is removed, and move if it moves."""
    BLOCK = 4


@dataclass(frozen=True)
class Place:
    path: Path
    span: Span
    layer: Layer
    number: int
    """Counts up, so that a later patch takes in an earlier one of the same node and layer."""

    def holds(self, other: "Place") -> bool:
        if self.span == other.span:
            return self.layer is not Layer.BESIDE and (other.layer, other.number) < (self.layer, self.number)
        return self.layer is not Layer.BESIDE and self.span[0] <= other.span[0] and other.span[1] <= self.span[1]


Make = Callable[[Place], Iterable[Edit]]


def extent(first: ast.AST, last: ast.AST | None = None) -> Span:
    """From the first's decorators to the end of the last."""
    module, start = module_of(first), span(first)[0]
    if getattr(first, "decorator_list", None):
        start = module.text.index("@", module.line_start(first_line(first)))
    return start, span(last or first)[1]


class Patches:
    """Those of one file. A patch makes its edits only when asked, so it sees every patch inside it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._patches: list[tuple[Place, Make]] = []
        self._is_sorted = True
        self._count = 0

    def place(self, where: Span, layer: Layer) -> Place:
        self._count += 1
        return Place(self.source.path, where, layer, self._count)

    def add(self, where: Span, layer: Layer, make: Make) -> None:
        self._patches.append((self.place(where, layer), make))
        self._is_sorted = False

    def text(self, place: Place, where: Span | None = None) -> str:
        """As the patches that the place holds have left it. `where` widens it to whole lines."""
        start, end = where or place.span
        moved = (replace(edit, start=edit.start - start, end=edit.end - start) for edit in self.edits(place))
        return splice(self.source.text[start:end], moved)

    def edits(self, within: Place | None = None) -> list[Edit]:
        edits = [edit for place, make in self._outermost(within) for edit in make(place)]
        end = 0
        for edit in sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end)):
            if edit.start < end:
                line = self.source.text.count("\n", 0, edit.start) + 1
                raise Blocked(Obstacle("two of the edits that it needs get in each other's way", edit.path, line))
            end = edit.end
        return edits

    def _outermost(self, within: Place | None) -> list[tuple[Place, Make]]:
        found = []
        outer: Place | None = None
        for place, make in self._held_by(within):
            if not (outer and outer.holds(place)):
                found.append((place, make))
                outer = outer if place.layer is Layer.BESIDE else place
        return sorted(found, key=lambda patch: patch[0].number)

    def _held_by(self, within: Place | None) -> Iterator[tuple[Place, Make]]:
        """Each before those that it holds."""
        if not self._is_sorted:
            self._patches.sort(key=lambda patch: _outer_first(patch[0]))
            self._is_sorted = True
        first = bisect_left(self._patches, within.span[0], key=lambda patch: patch[0].span[0]) if within else 0
        for place, make in self._patches[first:]:
            if within and place.span[0] > within.span[1]:
                return
            if not within or within.holds(place):
                yield place, make


def _outer_first(place: Place) -> tuple[int, ...]:
    return place.span[0], -place.span[1], -place.layer, -place.number
