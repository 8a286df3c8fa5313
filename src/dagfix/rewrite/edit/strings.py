"""Edits inside a string literal by offsets in its value, whatever its quotes, escapes and implicit concatenation."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from dagfix.analysis.python.tree import parent
from dagfix.rewrite.edit.lazy import code, cst
from dagfix.rewrite.edit.quotes import escaped

_ESCAPE = r"\\(?:N\{[^}]*\}|x\w\w|u\w{4}|U\w{8}|[0-7]{1,3}|[\n\\'\"abfnrtv])"

PrintField = Callable[["cst.BaseExpression", str], str]
"""The code of a new f-string field, given the quote that is taken."""


@dataclass(frozen=True)
class Replacement:
    """An f-string's field counts as one character."""

    start: int
    end: int
    parts: Sequence[str | cst.BaseExpression]


@dataclass
class _Piece:
    """One pair of quotes."""

    opening: str
    prefix: str
    quote: str
    units: list[str] = field(default_factory=list)
    """How each character of the value, or each field, is written."""
    lead: str = ""
    after: str = ""


def offset_of(part: ast.AST) -> tuple[ast.expr, int]:
    """The whole string that a constant or a field belongs to, and where in it that starts."""
    whole = parent(part)
    if not isinstance(whole, ast.JoinedStr):
        assert isinstance(part, ast.expr)
        return part, 0
    earlier = whole.values[: whole.values.index(part)]  # type: ignore[arg-type]
    return whole, sum(map(_length, earlier))


def inlined(hole: ast.FormattedValue, new: cst.BaseExpression) -> list[str | cst.BaseExpression] | None:
    """The parts by which a string can take the place of an f-string's field; None if it must stay a field."""
    whole = parent(hole)
    if hole.conversion != -1 or hole.format_spec or (whole and isinstance(parent(whole), ast.FormattedValue)):
        return None
    if isinstance(new, cst.SimpleString):
        return [str(new.evaluated_value)]
    if not isinstance(new, cst.FormattedString):
        return None
    return [
        part.expression
        if isinstance(part, cst.FormattedStringExpression)
        else ast.literal_eval(new.quote + code(part).replace("{{", "{").replace("}}", "}") + new.quote)
        for part in new.parts
    ]


def _length(node: ast.expr) -> int:
    if isinstance(node, ast.JoinedStr):
        return sum(map(_length, node.values))
    return len(str(node.value)) if isinstance(node, ast.Constant) else 1


def edited(whole: ast.expr, text: str, replacements: Sequence[Replacement], print_field: PrintField) -> str:
    """Raises ValueError if the string cannot hold the new text."""
    pieces = _pieces(cst.parse_expression(f"({text})"))
    slots = [(piece, index) for piece in pieces for index in range(len(piece.units))]
    if len(slots) != _length(whole):
        raise ValueError("the string is not written as its value")
    had_fields = [_has_fields(piece) for piece in pieces]
    for change in sorted(replacements, key=lambda change: (change.start, change.end), reverse=True):
        for piece, index in slots[change.start : change.end]:
            piece.units[index] = ""
        if change.start < len(slots):
            piece, index = slots[change.start]
            piece.units[index] = _written(piece, change.parts, print_field) + piece.units[index]
        else:
            pieces[-1].units.append(_written(pieces[-1], change.parts, print_field))
    return "".join(map(_joined, pieces, had_fields))


def _pieces(node: cst.BaseExpression) -> list[_Piece]:
    if isinstance(node, cst.ConcatenatedString):
        left = _pieces(node.left)
        left[-1].after = code(node.whitespace_between)
        return left + _pieces(node.right)
    if isinstance(node, cst.SimpleString):
        piece = _Piece(node.value[: len(node.prefix + node.quote)], node.prefix, node.quote)
        _add_text(piece, node.raw_value)
        return [piece]
    if not isinstance(node, cst.FormattedString):
        raise ValueError("not a string")
    piece = _Piece(node.start, node.prefix, node.quote)
    for part in node.parts:
        if isinstance(part, cst.FormattedStringText):
            _add_text(piece, part.value)
        else:
            piece.units.append(code(part))
    return [piece]


def _add_text(piece: _Piece, text: str) -> None:
    kinds = [_ESCAPE] * ("r" not in piece.prefix) + [r"\{\{|\}\}"] * ("f" in piece.prefix) + [r"[\s\S]"]
    for unit in re.findall("|".join(kinds), text):
        if unit != "\\\n":
            piece.units.append(unit)
        elif piece.units:
            piece.units[-1] += unit
        else:
            piece.lead += unit


def _written(piece: _Piece, parts: Sequence[str | cst.BaseExpression], print_field: PrintField) -> str:
    texts = []
    for part in parts:
        if not isinstance(part, str):
            texts.append("{" + print_field(part, piece.quote) + "}")
        elif "r" in piece.prefix and escaped(part, piece.quote) != part:
            raise ValueError("a raw string cannot hold it")
        else:
            texts.append(escaped(part, piece.quote, piece.prefix))
    return "".join(texts)


def _has_fields(piece: _Piece) -> bool:
    if "f" not in piece.prefix:
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        string = ast.parse(piece.opening + "".join(piece.units) + piece.quote, mode="eval")
    return any(isinstance(node, ast.FormattedValue) for node in ast.walk(string))


def _joined(piece: _Piece, had_fields: bool) -> str:
    """An f-string that has lost its last field becomes a plain string."""
    opening, body = piece.opening, piece.lead + "".join(piece.units)
    if had_fields and not _has_fields(piece):
        opening, body = re.sub("[fF]", "", opening), body.replace("{{", "{").replace("}}", "}")
    return opening + body + piece.quote + piece.after
