"""What one change adds to and removes from a call, a display or a function's parameters."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import parent, span
from dagfix.rewrite.edit.brackets import Brackets
from dagfix.rewrite.edit.lines import line_limit
from dagfix.rewrite.edit.printer import Spot

Position = int | Literal["positional", "keyword"]
"""An index among the old items; or after the last positional argument; or last, but for a `**`."""

_NOT_POSITIONAL = re.compile(r"\*\*|\w+\s*=(?!=)")


def owner_of(node: ast.AST) -> tuple[ast.AST, int, Sequence[ast.AST]]:
    """For an item, or an entry's key or value: what lists it, its index there, and all the nodes of the item."""
    outer = parent(node)
    if isinstance(outer, ast.keyword):
        return owner_of(outer)
    if isinstance(outer, ast.Call):
        return outer, sorted([*outer.args, *outer.keywords], key=span).index(node), [node]
    if isinstance(outer, ast.Dict):
        pairs = enumerate(zip(outer.keys, outer.values, strict=True))
        return next((outer, index, [part for part in pair if part]) for index, pair in pairs if node in pair)
    if isinstance(outer, ast.List | ast.Tuple | ast.Set):
        return outer, outer.elts.index(node), [node]  # type: ignore[arg-type]
    function = outer and parent(outer)
    assert isinstance(node, ast.arg) and isinstance(function, Function), "not an item"
    own = function.args
    listed = sorted({*parameters(function), *filter(None, [own.vararg, own.kwarg])}, key=span)
    positional = [*own.posonlyargs, *own.args][::-1]
    defaults = dict(zip(positional, own.defaults[::-1], strict=False)) | dict(
        zip(own.kwonlyargs, own.kw_defaults, strict=True)
    )
    return function, listed.index(node), [part for part in (node, defaults.get(node)) if part]


@dataclass
class ItemEdits:
    removed: set[int] = field(default_factory=set)
    added: list[tuple[Position, Callable[[str], str]]] = field(default_factory=list)
    """Each prints its item for an indentation."""

    def apply(self, brackets: Brackets, spot: Spot) -> str:
        indent, step = spot.indent, spot.step
        if any("\n" in text(indent) for _, text in self.added) and not all("\n" in gap for gap in brackets.gaps):
            brackets.put_one_per_line(indent, step)
        counter = iter(range(len(brackets.items)))
        numbers = [None if item in ("*", "/") else next(counter) for item in brackets.items]
        for position, text in self.added:
            index = _index(position, brackets, numbers)
            brackets.insert(index, text(brackets.item_indent() or indent + step))
            numbers.insert(index, None)
        for index in reversed(range(len(numbers))):
            if numbers[index] in self.removed:
                brackets.remove(index)
        _remove_idle_markers(brackets)
        if self.removed and spot.module:
            brackets.join_lines(spot.module.fact(line_limit) - spot.column)
        return str(brackets)


def _index(position: Position, brackets: Brackets, numbers: list[int | None]) -> int:
    items = brackets.items
    if position == "positional":
        return next((index for index, item in enumerate(items) if _NOT_POSITIONAL.match(item)), len(items))
    if position == "keyword":
        ends_in_unpacking = bool(items) and items[-1].startswith("**") and brackets.tail == ")"
        return len(items) - ends_in_unpacking
    if position not in numbers:
        return len(items)
    index = numbers.index(position)
    return index - (items[index - 1 : index] == ["*"])


def _remove_idle_markers(brackets: Brackets) -> None:
    """A `*` with no parameter after it, and a `/` with none before it."""
    items = brackets.items
    if "*" in items and all(item.startswith("**") for item in items[items.index("*") + 1 :]):
        brackets.remove(items.index("*"))
    if items[:1] == ["/"]:
        brackets.remove(0)
