"""Prints new nodes for a place in a file, with the old code that they hold put in as text."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import ancestors, column_of, module_of, parent, span, string_value, text_of
from dagfix.rewrite.edit.brackets import Brackets
from dagfix.rewrite.edit.build import Expression, Statement
from dagfix.rewrite.edit.lazy import code, cst
from dagfix.rewrite.edit.lines import indent_step, leading_space, line_indent, shifted
from dagfix.rewrite.edit.quotes import other_quote, preferred_quote

_HOLE = re.compile(r"__kept_by_dagfix_(\d+)__")
_PRIMARY = ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.List | ast.Dict | ast.Set


@dataclass(frozen=True)
class Kept:
    """Old code inside a new node. libcst never parses it: a name stands in for it until it is printed."""

    text: Callable[[], str]
    indent: str
    column: int | None
    """None for whole statements."""


@dataclass(frozen=True)
class Spot:
    """Where code is printed."""

    module: Module | None
    indent: str = ""
    column: int = 0
    quote: str | None = None
    """The file's own if None."""
    taken_quote: str = ""
    """That of an f-string around the spot, which Python before 3.12 cannot nest."""

    @property
    def step(self) -> str:
        return self.module.fact(indent_step) if self.module else "    "

    @property
    def wanted_quote(self) -> str:
        if self.taken_quote:
            return other_quote(self.taken_quote)
        return self.quote or (self.module.fact(preferred_quote) if self.module else '"')

    def enclosed(self, text: str, before: str, after: str) -> str:
        """The expression, in parentheses if it needs them between these two."""
        if _is_primary(text) or not _needs_parentheses(before, text, after):
            return text
        return _parenthesized(shifted(text, self.indent, self.indent + self.step), self.indent, self.step)


def spot_of(node: ast.AST) -> Spot:
    """A string's replacement gets its quotes."""
    strings = (outer for outer in ancestors(node) if isinstance(outer, ast.JoinedStr))
    taken = next((_last_quote(outer) for outer in strings if not isinstance(parent(outer), ast.FormattedValue)), "")
    is_string = isinstance(node, ast.JoinedStr) or string_value(node) is not None
    return Spot(
        module_of(node), line_indent(node), column_of(node) - 1, text_of(node)[-1] if is_string else None, taken
    )


def _last_quote(string: ast.expr) -> str:
    text = text_of(string)
    return text[-3:] if text[-3:] == text[-1] * 3 else text[-1]


def expression_at(node: ast.expr, text: str) -> str:
    """The text that can take the node's place, whatever operators stand around it."""
    if _is_primary(text):
        return text
    outer, module, (start, end) = parent(node), module_of(node), span(node)
    if isinstance(outer, ast.FormattedValue):
        return spot_of(node).enclosed(text, "f(", ")")
    if isinstance(outer, ast.expr | ast.keyword):
        first, last = span(outer)
        return spot_of(node).enclosed(text, "f(" + module.text[first:start], module.text[end:last] + ")")
    is_enclosed = module.text[:start].rstrip().endswith("(")
    return (
        text
        if is_enclosed
        else spot_of(node).enclosed(
            text, *(("[x for x in ", "]") if isinstance(outer, ast.comprehension) else ("x = ", ""))
        )
    )


class Printer:
    """Its methods raise ValueError for code that cannot stand at the spot."""

    def __init__(self) -> None:
        self._kept: list[Kept] = []

    def stand_in(self, kept: Kept) -> Expression:
        self._kept.append(kept)
        return cst.Name(f"__kept_by_dagfix_{len(self._kept) - 1}__")

    def expression(self, node: Expression, spot: Spot) -> str:
        text = self._printed(code(node), spot)
        if spot.taken_quote and (spot.taken_quote in text or "\\" in text or "\n" in text):
            raise ValueError("an f-string cannot hold it")
        return text

    def statements(self, nodes: Sequence[Statement], spot: Spot) -> str:
        text = "".join(code(node, spot.step) for node in nodes)
        gap, text = "\n" * text.startswith("\n"), text.strip("\n")
        is_wanted = isinstance(nodes[0], cst.EmptyLine) if nodes else False
        return gap * is_wanted + spot.indent + self._printed(text, replace(spot, column=len(spot.indent)))

    def _printed(self, text: str, spot: Spot) -> str:
        kept = {found[0]: self._kept[int(found[1])] for found in _HOLE.finditer(text)}
        texts = {name: one.text() for name, one in kept.items()}
        text = _requoted(text, spot.wanted_quote, texts)
        text = _opened(text, {name for name in kept if "\n" in texts[name]}, spot.step)
        loose = {name for name, one in kept.items() if one.column is not None and _is_loose(texts[name], text, name)}
        text = shifted(text, "", spot.indent)
        while found := _HOLE.search(text):
            name, line = found[0], text[: found.start()].rpartition("\n")[2]
            is_first = len(line) == found.start()
            indent, column = (spot.indent, spot.column + len(line)) if is_first else (leading_space(line), len(line))
            inner = indent + spot.step
            if name in loose:
                new = _parenthesized(_placed(kept[name], texts[name], inner, len(inner)), indent, spot.step)
            else:
                new = _placed(kept[name], texts[name], indent, column)
            text = text[: found.start()] + new + text[found.end() :]
        return text


def _parenthesized(text: str, indent: str, step: str) -> str:
    return f"(\n{indent}{step}{text}\n{indent})" if "\n" in text else f"({text})"


def _needs_parentheses(before: str, text: str, after: str) -> bool:
    """Whether the expression would mean something else, or nothing, between these two without them."""
    enclosed, bare = _parsed(f"{before}({text}){after}"), _parsed(before + text + after)
    return enclosed is not None and (bare is None or ast.dump(bare) != ast.dump(enclosed))


def _is_primary(text: str) -> bool:
    """It needs no parentheses anywhere."""
    match _parsed(text):
        case ast.Module(body=[ast.Expr(value=value)]):
            return isinstance(value, _PRIMARY)
    return False


def _is_loose(text: str, around: str, name: str) -> bool:
    before, _, after = around.partition(name)
    return not _is_primary(text) and around != name and _needs_parentheses(before, text, after)


def _parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except SyntaxError:
        return None


def _placed(kept: Kept, text: str, indent: str, column: int) -> str:
    """Arguments that hang at a bracket follow it."""
    if kept.column is None:
        return shifted(text.strip("\n").lstrip(" \t"), kept.indent, indent)
    first, *rest = text.split("\n")
    hangs = kept.column > len(kept.indent) and not first.partition("#")[0].rstrip().endswith(("(", "[", "{"))
    if hangs and all(len(leading_space(line)) >= kept.column for line in rest if line.strip()):
        return shifted(text, " " * kept.column, " " * column)
    return shifted(text, kept.indent, indent)


def _nodes(text: str) -> Iterator[tuple[ast.expr, int, int]]:
    """Each expression on one line with its offsets, outer ones first. Nothing inside an f-string."""
    lines = text.split("\n")
    pending: list[ast.AST] = [_parsed(text) or ast.Pass()]
    for node in pending:
        pending += [] if isinstance(node, ast.JoinedStr) else ast.iter_child_nodes(node)
        if isinstance(node, ast.expr) and node.lineno == node.end_lineno:
            line, base = lines[node.lineno - 1].encode(), sum(len(one) + 1 for one in lines[: node.lineno - 1])
            yield node, base + len(line[: node.col_offset].decode()), base + len(line[: node.end_col_offset].decode())


def _requoted(text: str, quote: str, kept: dict[str, str]) -> str:
    """A string that holds no quote gets the wanted kind; an f-string gets the kind that its fields leave free."""
    for node, start, end in _nodes(text) if '"' in text or "'" in text else ():
        found = re.fullmatch(r"""(f?)(["'])(.*)\2""", text[start:end])
        if not found or found[3].startswith(found[2] * 2) or not isinstance(node, ast.Constant | ast.JoinedStr):
            continue
        fields = "".join(kept[name[0]] for name in _HOLE.finditer(found[3]))
        free = [one for one in (quote, other_quote(quote)) if one not in found[3] + fields]
        if "\n" in fields or "\\" in fields or (not free and found[2] in fields):
            raise ValueError("an f-string cannot hold it")
        if free:
            text = text[:start] + found[1] + free[0] + found[3] + free[0] + text[end:]
    return text


def _opened(text: str, tall: set[str], step: str) -> str:
    """Brackets around code of several lines get one item on each line."""
    for node, start, end in _nodes(text) if tall else ():
        items = [*node.args, *node.keywords] if isinstance(node, ast.Call) else [node]
        holds_tall = any(getattr(inner, "id", "") in tall for item in items for inner in ast.walk(item))
        if holds_tall and isinstance(node, ast.Call | ast.Dict | ast.List | ast.Set | ast.Tuple):
            brackets = Brackets.of_expression(text[start:end])
            brackets.put_one_per_line(leading_space(text[:start].rpartition("\n")[2] + "x"), step)
            return _opened(text[:start] + str(brackets) + text[end:], tall, step)
    return text
