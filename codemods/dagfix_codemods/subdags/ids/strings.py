"""Takes apart the expressions that build ids, and writes new ones."""

import ast
import re
import string
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from dagfix.analysis.python.tree import has_unpacking, keyword
from dagfix.rewrite.edit.quotes import string_literal

Piece = str | ast.expr

ANY = "*"
"""In an id: a part that is known only when the DAG loads."""
LIVE = "\0"
"""In an id: a task's own `task_id`, which has the group's prefix once the task has."""

_PERCENT = re.compile(r"%(?:\((\w+)\))?([-#0 +\d.]*[a-zA-Z%])")


def pieces(node: ast.AST) -> list[Piece] | None:
    """The texts and expressions that a literal, an f-string, `+`, `%`, `format` or `join` strings together."""
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.JoinedStr(values=parts):
            return _flat(part.value if _is_plain(part) else part for part in parts)  # type: ignore[attr-defined]
        case ast.BinOp(left=left, op=ast.Add(), right=right) if not isinstance(left, ast.List | ast.Tuple):
            return _flat([left, right])
        case ast.BinOp(left=ast.Constant(value=str(template)), op=ast.Mod(), right=right):
            return _percent(template, right)
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(template)), attr="format")):
            return _formatted(template, node)
        case ast.Call(
            func=ast.Attribute(value=ast.Constant(value=str(glue)), attr="join"),
            args=[ast.List(elts=parts) | ast.Tuple(elts=parts)],
        ):
            return _flat([piece for part in parts for piece in (glue, part)][1:])
    return None


def _is_plain(part: ast.expr) -> bool:
    return isinstance(part, ast.FormattedValue) and part.conversion == -1 and not part.format_spec


def _flat(parts: Iterable[Piece]) -> list[Piece]:
    found: list[Piece] = []
    inner = (piece for part in parts for piece in ([part] if isinstance(part, str) else pieces(part) or [part]))
    for is_text, run in groupby((piece for piece in inner if piece != ""), key=lambda piece: isinstance(piece, str)):
        same = list(run)
        found += ["".join(map(str, same))] if is_text else same
    return found


def _percent(template: str, right: ast.expr) -> list[Piece] | None:
    values, position = list(right.elts) if isinstance(right, ast.Tuple) else [right], 0
    parts: list[Piece] = []
    for found in _PERCENT.finditer(template):
        if found[1] or found[2] not in ("s", "d", "%") or (found[2] != "%" and not values):
            return None
        parts += [template[position : found.start()], "%" if found[2] == "%" else values.pop(0)]
        position = found.end()
    return _flat([*parts, template[position:]])


def _formatted(template: str, call: ast.Call) -> list[Piece] | None:
    parts: list[Piece] = []
    unnumbered = iter(call.args)
    try:
        for text, name, spec, conversion in string.Formatter().parse(template):
            parts.append(text)
            if name is not None:
                value = call.args[int(name)] if name.isdigit() else keyword(call, name) if name else next(unnumbered)
                if value is None or spec or conversion or has_unpacking(call):
                    return None
                parts.append(value)
    except (ValueError, IndexError, StopIteration):
        return None
    return _flat(parts)


def split_at_last_dot(parts: Sequence[Piece]) -> tuple[list[Piece], list[Piece]] | None:
    """A SubDAG's id as its parent's and its operator's."""
    for position, part in reversed(list(enumerate(parts))):
        if isinstance(part, str) and "." in part:
            head, _, tail = part.rpartition(".")
            return _flat([*parts[:position], head]), _flat([tail, *parts[position + 1 :]])
    return None


def joined(parts: Sequence[Piece], text: Callable[[ast.expr], str], quote: str) -> str:
    """The code that strings them together."""
    parts = _flat(parts)
    if len(parts) == 1 and not isinstance(parts[0], ast.FormattedValue):
        return string_literal(parts[0], quote) if isinstance(parts[0], str) else text(parts[0])
    fields = [part if isinstance(part, str) else _field(part, text) for part in parts]
    other = "'" if quote == '"' else '"'
    quote = other if any(quote in field for field in fields) else quote
    return f"f{quote}{''.join(fields)}{quote}"


def _field(part: ast.expr, text: Callable[[ast.expr], str]) -> str:
    if not isinstance(part, ast.FormattedValue):
        return "{" + text(part) + "}"
    text(part.value)
    return ast.unparse(part)


def may_equal(one: str, other: str) -> bool:
    """Whether two ids can be the same, whatever their unknown parts are."""
    one, other = one.replace(LIVE, ANY), other.replace(LIVE, ANY)
    if ANY in one and ANY in other:
        (start, *_, end), (other_start, *_, other_end) = one.split(ANY), other.split(ANY)
        shares_start = start.startswith(other_start) or other_start.startswith(start)
        return shares_start and (end.endswith(other_end) or other_end.endswith(end))
    pattern, text = (one, other) if ANY in one else (other, one)
    return re.fullmatch(".*".join(map(re.escape, pattern.split(ANY))), text) is not None


def overlap(ones: Iterable[str], others: Iterable[str]) -> bool:
    others = list(others)
    return any(may_equal(one, other) for one in ones for other in others)


def only(texts: Iterable[str]) -> str | None:
    """The one text, if it is known in full."""
    first, *others = set(texts) or {ANY}
    return None if others or ANY in first or LIVE in first else first
