"""What a string is: literal pieces, and holes for what only running the code would tell.

An f-string, `+`, `%`, `format` and `join` are all taken apart here, and nowhere else.
"""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, count, groupby
from pathlib import Path

from dagfix.analysis.flow.values import constant, follow
from dagfix.analysis.python.literals import written_characters
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.tree import has_unpacking, keyword, module_of, parent, string_value

HOLE = "\0"
"""In a string's text: a part that is not known, and may be empty."""

Piece = str | ast.expr
Range = tuple[Path, int, int]

_PERCENT_FIELD = re.compile(r"%%|%(?:\((?P<name>[^()]*)\))?(?P<form>[-#0 +*\d.]*[a-zA-Z])")
_FORMAT_FIELD = re.compile(r"\{\{|\}\}|\{(?P<name>[^{}!:.\[]*)(?P<form>(?:[^{}]|\{[^{}]*\})*)\}")
_DEEPEST = 20
_MOST_NAMES_FOLLOWED = 200


@dataclass(frozen=True)
class Literal:
    text: str
    node: ast.expr | None = None
    """The string or f-string in which it is written."""
    characters: range = range(0)
    """Which of the node's. `%%` is two for one."""
    doubled: str = ""
    """What has to be written twice there, since `%` or `format` is applied to it."""

    def cut(self, start: int, end: int) -> "Literal":
        is_whole = end - start >= len(self.text)
        return self if is_whole else replace(self, text=self.text[start:end], characters=self.characters[start:end])


@dataclass(frozen=True)
class Hole:
    node: ast.expr | None
    """What fills it. None if that cannot be told, as with `format(**values)`."""
    form: str = ""
    """Empty if the value's own text goes in. Otherwise the conversion, width or lookup, as it is written."""
    key: str = ""
    """The name of its field in a pattern."""
    text = HOLE


Part = Literal | Hole


@dataclass(frozen=True)
class String:
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, node: ast.expr, names: Names | None = None, keep: ast.AST | None = None) -> "String":
        """With `names`, constants are followed, into other files too. `keep` stays a hole."""
        return cls(tuple(_Reader(names, keep).parts(node, _DEEPEST)))

    @cached_property
    def text(self) -> str:
        """With one `HOLE` for each hole."""
        return "".join(part.text for part in self.parts)

    def part_at(self, position: int) -> tuple[Part, int]:
        """The part that holds a position of `text`, and the position within it."""
        index = bisect_right(self._starts, position) - 1
        return self.parts[index], position - self._starts[index]

    def between(self, start: int, end: int) -> list[Part]:
        found: list[Part] = []
        while start < end:
            part, offset = self.part_at(start)
            found.append(part.cut(offset, offset + end - start) if isinstance(part, Literal) else part)
            start += len(found[-1].text)
        return found

    def place(self, start: int, end: int) -> Range | None:
        """Where `text[start:end]` is written. None unless it starts and ends between the same pair of quotes."""
        found = self.edit(start, end, "")
        return found and found[0]

    def edit(self, start: int, end: int, new: str) -> tuple[Range, str] | None:
        """What to write where, so that `text[start:end]`, which is not empty, becomes `new`."""
        (first, offset), (last, last_offset) = self.part_at(start), self.part_at(end - 1)
        if not isinstance(first, Literal) or not isinstance(last, Literal) or first.node is not last.node:
            return None
        written = written_characters(first.node) if first.node else None
        if first.node is None or written is None:
            return None
        opening = written[first.cut(offset, offset + 1).characters[0]]
        closing = written[last.cut(last_offset, last_offset + 1).characters[-1]]
        for character in first.doubled:
            new = new.replace(character, character * 2)
        escaped = opening.quotes.escaped(new)
        if opening.quotes != closing.quotes or opening.start >= closing.end or escaped is None:
            return None
        return (module_of(first.node).path, opening.start, closing.end), escaped

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(part.text) for part in self.parts)]


def known_text(names: Names, node: ast.expr | None) -> str:
    """The text of a string, through constants, with `HOLE` for each part that is not known."""
    return String.of(node, names).text if node else HOLE


def may_equal(one: str, other: str, hole: str = HOLE) -> bool:
    """Whether two texts can be the same, whatever fills their holes."""
    if hole in one and hole in other:
        (start, *_, end), (other_start, *_, other_end) = one.split(hole), other.split(hole)
        shares_start = start.startswith(other_start) or other_start.startswith(start)
        return shares_start and (end.endswith(other_end) or other_end.endswith(end))
    pattern, text = (one, other) if hole in one else (other, one)
    if hole not in pattern:
        return pattern == text
    start, *middle, end = pattern.split(hole)
    position = len(start)
    for word in middle:
        if (position := text.find(word, position)) < 0:
            return False
        position += len(word)
    return text.startswith(start) and text.endswith(end, position)


def pieces(node: ast.AST) -> list[Piece] | None:
    """The texts and expressions that are strung together right here, such that an f-string of them is the same.

    None if the node builds no string, or formats a value in a way that only it can. A field of an f-string that has a
    conversion or a width comes as its `FormattedValue`.
    """
    if not isinstance(node, ast.expr) or not builds_string(node):
        return None
    found: list[Piece] = []
    for part in String.of(node).parts:
        if isinstance(part, Literal):
            found.append(part.text)
        elif part.node and part.node is not node and part.form in ("", "d"):
            found.append(part.node)
        elif part.node and isinstance(field := parent(part.node), ast.FormattedValue):
            found.append(field)
        else:
            return None
    return merged(found)


def format_fields(pattern: str) -> list[str]:
    """What `pattern.format(...)` looks up, as written: `ds`, `ti.task_id`, `params[day]`."""
    fields = (field for field in _FORMAT_FIELD.finditer(pattern) if field["form"] is not None)
    return [re.split("[!:]", field["name"] + field["form"])[0] for field in fields]


def merged(parts: Iterable[Piece]) -> list[Piece]:
    """With no empty text, and no two texts in a row."""
    found: list[Piece] = []
    for is_text, run in groupby((part for part in parts if part != ""), key=lambda part: isinstance(part, str)):
        same = list(run)
        found += ["".join(map(str, same))] if is_text else same
    return found


def builds_string(node: ast.AST | None) -> bool:
    """By its form alone. A sum of two names counts."""
    match node:
        case ast.Constant(value=str()) | ast.JoinedStr():
            return True
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return not any(isinstance(side, ast.List | ast.Tuple | ast.ListComp) for side in (left, right))
        case ast.BinOp(left=pattern, op=ast.Mod()) | ast.Call(func=ast.Attribute(value=pattern, attr="format")):
            return builds_string(pattern)
        case ast.Call(
            func=ast.Attribute(value=ast.Constant(value=str()), attr="join"), args=[ast.List() | ast.Tuple()]
        ):
            return True
    return False


def string_around(node: ast.expr) -> ast.expr | None:
    """The expression that may put the node into a larger string. Of a long sum, the whole."""
    outer = parent(node)
    match outer:
        case ast.FormattedValue() | ast.keyword() | ast.Tuple() | ast.List() | ast.Dict():
            outer = parent(outer)
        case ast.Attribute(attr="format" | "join"):
            outer = parent(outer)
    match outer:
        case ast.BinOp(op=ast.Add()) if parent(node) is outer:
            while isinstance(longer := parent(outer), ast.BinOp) and isinstance(longer.op, ast.Add):
                outer = longer
            return outer
        case ast.JoinedStr() | ast.BinOp(op=ast.Mod()) | ast.Call(func=ast.Attribute(attr="format" | "join")):
            return outer
    return None


def whole_string(node: ast.expr) -> ast.expr:
    """The largest f-string, sum, `%`, `format` or `join` that the node is a part of; otherwise the node."""
    while (outer := string_around(node)) and builds_string(outer):
        node = outer
    return node


class _Reader:
    def __init__(self, names: Names | None, keep: ast.AST | None) -> None:
        self._names = names
        self._keep = keep
        self._followed = 0

    def parts(self, node: ast.expr, depth: int) -> list[Part]:
        found = self._taken_apart(self._behind(node), depth - 1) if depth and node is not self._keep else None
        return [Hole(node)] if found is None else [part for part in found if part.text]

    def _behind(self, node: ast.expr) -> ast.expr:
        """Only so many times, since a string can double with each constant."""
        if self._names is None or self._followed == _MOST_NAMES_FOLLOWED or node is self._keep:
            return node
        behind = follow(self._names, node)
        self._followed += behind is not node
        return behind

    def _taken_apart(self, node: ast.expr, depth: int) -> Iterable[Part] | None:
        match node:
            case ast.Constant(value=str(text)):
                return [self._literal(node, text)]
            case ast.Constant(value=value) if self._names:
                return [Literal(str(value))]
            case ast.JoinedStr():
                return self._f_string(node, depth)
            case ast.BinOp(op=ast.Add()) if builds_string(node):
                return [part for summand in summands(node) for part in self.parts(summand, depth)]
            case ast.BinOp(left=left, op=ast.Mod(), right=right) if pattern := self._pattern(left, depth):
                return self._percent(pattern, right, depth)
            case ast.Call(func=ast.Attribute(value=left, attr="format")) if pattern := self._pattern(left, depth):
                return self._format(pattern, node, depth)
            case ast.Call(
                func=ast.Attribute(value=left, attr="join"), args=[ast.List(elts=items) | ast.Tuple(elts=items)]
            ) if not any(isinstance(item, ast.Starred) for item in items):
                return self._join(left, items, depth)
            case ast.Call() if self._names and isinstance(dedented := constant(self._names, node), str):
                return [Literal(dedented)]
        return None

    @staticmethod
    def _literal(node: ast.Constant, text: str) -> Literal:
        outer = parent(node)
        if not isinstance(outer, ast.JoinedStr):
            return Literal(text, node, range(len(text)))
        start = sum(len(string_value(part) or HOLE) for part in outer.values[: outer.values.index(node)])
        return Literal(text, outer, range(start, start + len(text)))

    def _f_string(self, node: ast.JoinedStr, depth: int) -> Iterator[Part]:
        position = 0
        for part in node.values:
            text = HOLE if isinstance(part, ast.FormattedValue) else string_value(part) or ""
            if not isinstance(part, ast.FormattedValue):
                yield Literal(text, node, range(position, position + len(text)))
            elif part.format_spec or part.conversion not in (-1, ord("s")):
                yield Hole(part.value, ":" if part.format_spec else f"!{chr(part.conversion)}")
            else:
                yield from self.parts(part.value, depth)
            position += len(text)

    def _pattern(self, node: ast.expr, depth: int) -> String | None:
        """What is formatted is looked at, its holes too."""
        parts = self.parts(node, depth)
        is_text = any(isinstance(part, Literal) for part in parts)
        looked_at = (replace(part, form="pattern") if isinstance(part, Hole) else part for part in parts)
        return String(tuple(looked_at)) if is_text else None

    def _percent(self, pattern: String, right: ast.expr, depth: int) -> Iterator[Part]:
        values = right.elts if isinstance(right, ast.Tuple) else [right]
        pairs = zip(right.keys, right.values, strict=True) if isinstance(right, ast.Dict) and all(right.keys) else ()
        named = {string_value(key): value for key, value in pairs}
        fields = [field for field in _PERCENT_FIELD.finditer(pattern.text) if field["form"]]
        # With another count, a tuple or a `*` is unpacked, or the pattern's unknown part has fields.
        is_aligned = len(fields) == len(values) and not any(isinstance(value, ast.Starred) for value in values)
        in_order = iter(values if is_aligned else ())
        for field in self._fields(pattern, _PERCENT_FIELD, "%"):
            if isinstance(field, re.Match):
                value = named.get(field["name"]) if field["name"] else next(in_order, None)
                yield from self._filled(value, "" if field["form"] == "s" else field["form"], depth)
            else:
                yield field

    def _format(self, pattern: String, call: ast.Call, depth: int) -> Iterator[Part]:
        nests = any("{" in (field["form"] or "") for field in _FORMAT_FIELD.finditer(pattern.text))
        is_shifted = has_unpacking(call) and any(isinstance(given, ast.Starred) for given in call.args)
        numbers = count(len(call.args) if nests or HOLE in pattern.text else 0)
        for field in self._fields(pattern, _FORMAT_FIELD, "{}"):
            if not isinstance(field, re.Match):
                yield field
            elif (name := field["name"] or str(next(numbers))).isdecimal():
                is_given = int(name) < len(call.args) and not is_shifted
                yield from self._filled(call.args[int(name)] if is_given else None, field["form"], depth)
            else:
                given = keyword(call, name)
                yield from self._filled(given, field["form"], depth) if given else [Hole(None, field["form"], name)]

    @staticmethod
    def _fields(pattern: String, syntax: re.Pattern[str], doubled: str) -> Iterator[Part | re.Match[str]]:
        """The pattern's own parts, and its fields between them."""

        def own(start: int, end: int) -> list[Part]:
            parts = pattern.between(start, end)
            return [replace(one, doubled=one.doubled + doubled) if isinstance(one, Literal) else one for one in parts]

        position = 0
        for field in syntax.finditer(pattern.text):
            yield from own(position, field.start())
            position = field.end()
            if field["form"] is not None:
                yield from (part for part in own(*field.span()) if isinstance(part, Hole))
                yield field
            elif isinstance(twice := own(*field.span())[0], Literal):
                yield replace(twice, text=field[0][0])
        yield from own(position, len(pattern.text))

    def _filled(self, value: ast.expr | None, form: str, depth: int) -> list[Part]:
        return self.parts(value, depth) if value and form in ("", "!s") else [Hole(value, form)]

    def _join(self, glue: ast.expr, items: Sequence[ast.expr], depth: int) -> list[Part] | None:
        between = self.parts(glue, depth)
        if any(isinstance(part, Hole) for part in between):
            return None
        return [part for item in items for part in (*between, *self.parts(item, depth))][len(between) :]


def summands(node: ast.expr) -> list[ast.expr]:
    """Left to right, and without recursion, since a long sum nests as deep as it is long."""
    found, pending = [], [node]
    while pending:
        last = pending.pop()
        if isinstance(last, ast.BinOp) and isinstance(last.op, ast.Add):
            pending += [last.right, last.left]
        else:
            found.append(last)
    return found
