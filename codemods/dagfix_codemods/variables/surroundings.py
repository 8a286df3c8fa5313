"""The text around a value in its string, reduced to what decides whether a template can stand there.

There are few such summaries, so a string that grows under many conditions is followed in linear time.
"""

import ast
import re
from dataclasses import dataclass, replace
from enum import IntEnum

from dagfix.analysis.airflow.jinja import can_open_tag_after
from dagfix.analysis.flow.holders import ITEM, End, Holder, Use
from dagfix.analysis.flow.strings import HOLE, Hole, Literal, String, known_text, string_around
from dagfix.analysis.flow.values import constant
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.reaching import reaching
from dagfix.analysis.python.tree import call_of, parent, symbol_of
from dagfix.rewrite.engine.codemod import Blocked

_PATH = re.compile(rf"[\w{HOLE}./-]*")
_ENDING = re.compile(r"\.[\w-]{0,12} ?$")


class Amount(IntEnum):
    NOTHING = 0
    PERHAPS_BLANK = 1
    TEXT = 2


@dataclass(frozen=True)
class Surroundings:
    is_typed: bool = False
    """The value may be a number or None, and has not been turned into text yet."""
    before: Amount = Amount.NOTHING
    after: Amount = Amount.NOTHING
    ending: str = ""
    """Of the text after it: a file name's, such as `.sql`; `HOLE` if that is not known; otherwise `x`."""
    is_like_path: bool = True
    follows_hole: bool = False
    closes_tag: bool | None = None
    """Whether the first brace after it ends a Jinja tag. None if there is none."""

    @property
    def is_whole(self) -> bool:
        return not self.before and not self.after

    @property
    def has_open_end(self) -> bool:
        return self.ending in ("", HOLE)

    def between(self, before: str, after: str, node: ast.AST) -> "Surroundings":
        closes = self.closes_tag
        if closes is None and (brace := re.search(r"\{|[}%]\}", after)):
            closes = brace[0] != "{"
        # Text that is not known may have opened the tag that ends after the value.
        follows_hole = self.follows_hole or (HOLE in before and "{" not in before)
        if (follows_hole and closes) or not can_open_tag_after(before + "x" * bool(self.before)):
            raise Blocked.at(node, "it lands inside other Jinja", "write var.value.KEY there, without braces")
        ending = re.sub(r"\s+$", " ", self.ending + after)
        found = _ENDING.search(ending)
        return Surroundings(
            before=max(self.before, _amount(before)),
            after=max(self.after, _amount(after)),
            ending=found[0] if found else HOLE if ending.endswith(HOLE) else "x" * bool(ending),
            is_like_path=self.is_like_path and _PATH.fullmatch(before + after) is not None,
            follows_hole=follows_hole,
            closes_tag=closes,
        )


State = tuple[Holder, Surroundings]


def _amount(text: str) -> Amount:
    return Amount.TEXT if text.strip(HOLE + " \t\n") else Amount(bool(text))


def in_larger_string(names: Names, holder: Holder, around: Surroundings) -> list[State] | None:
    """If the node is built into a string. Raises `Blocked` if that would not carry a template's text unchanged."""
    node = holder.node
    if holder.path or not isinstance(node, ast.expr) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return None
    outer = parent(node)
    if isinstance(outer, ast.Call) and outer.args == [node] and names.qualified(outer.func) == "str":
        return [(holder.at(outer), replace(around, is_typed=False))]
    if isinstance(outer, ast.Attribute) and outer.attr == "strip" and (call := call_of(outer)) and not call.args:
        is_clear_of_edges = around.before is around.after is Amount.TEXT
        return [(holder.at(call), replace(around, ending=around.ending.strip()))] if is_clear_of_edges else None
    if (whole := string_around(node)) is None:
        return None
    string = String.of(whole, names, keep=node)
    has_text = any(isinstance(part, Literal) and part.node for part in string.parts)
    if around.is_typed and isinstance(whole, ast.BinOp) and isinstance(whole.op, ast.Add) and not has_text:
        return None
    holes = [part for part in string.parts if isinstance(part, Hole) and part.node is node]
    is_specification = isinstance(parent(whole), ast.FormattedValue) and parent(whole).format_spec is whole  # type: ignore[union-attr]
    return _placed(string, holes, holder.at(whole), around) if holes and not is_specification else None


def in_string_after(names: Names, end: End, around: Surroundings) -> list[State] | None:
    """The same where the value comes in a container or by `+=`, which the flow graph stops at."""
    outer, call = parent(end.node), end.call
    if isinstance(outer, ast.AugAssign) and isinstance(outer.op, ast.Add) and not end.path and not around.is_typed:
        is_old = end.node is outer.target
        before, after = ("", known_text(names, outer.value)) if is_old else (_grown_from(names, outer.target), "")
        return [(end.holder.at(outer), around.between(before, after, outer))]
    if end.use is not Use.ARGUMENT or call is None or not isinstance(call.func, ast.Attribute):
        return None
    if call.func.attr == "format" and end.name and not end.path:
        string = String.of(call, names)
        holes = [part for part in string.parts if isinstance(part, Hole) and part.key == end.name]
        is_known = isinstance(constant(names, call.func.value), str)
        return _placed(string, holes, end.holder.at(call), around) if is_known else None
    is_item = len(end.path) == 1 and (end.path[0] is ITEM or isinstance(end.path[0], int))
    if call.func.attr == "join" and is_item and isinstance(glue := constant(names, call.func.value), str):
        # The list may have grown, so only those items are known that it is written with.
        texts = [known_text(names, item) for item in _written_items(names, end.node)]
        before = next((text for text in texts if not can_open_tag_after(text)), HOLE) + glue
        return [(end.holder.opened(call), around.between(before, HOLE, call))]
    return None


def _written_items(names: Names, node: ast.AST) -> list[ast.expr]:
    symbol = names.definition(node)
    values = [getattr(parent(binding), "value", None) for binding in symbol.bindings] if symbol else [node]
    return [item for value in values for item in getattr(value, "elts", ())]


def _grown_from(names: Names, target: ast.expr) -> str:
    """The text that `target += ...` adds to, as far as every path agrees on it, or that of one which ends in a tag."""
    symbol = symbol_of(target)
    statements = [parent(binding) for binding in symbol.bindings] if symbol else []
    texts = [known_text(names, getattr(statement, "value", None)) for statement in statements]
    if unclosed := next((text for text in texts if not can_open_tag_after(text)), None):
        return unclosed
    has_one_start = sum(not isinstance(statement, ast.AugAssign) for statement in statements) == 1
    is_first = symbol and reaching(symbol, target) == symbol.bindings[:1]
    return (texts[0] + HOLE * (not is_first)) if has_one_start else HOLE


def _placed(string: String, holes: list[Hole], holder: Holder, around: Surroundings) -> list[State]:
    if any(hole.form for hole in holes):
        reason = (
            "it is part of a pattern" if holes[0].form == "pattern" else "a format specification looks at the value"
        )
        raise Blocked.at(holder.node, reason, "format it in the task, or in a template that you write")
    places = [index for index, part in enumerate(string.parts) if any(part is hole for hole in holes)]
    sides = ((String(string.parts[:index]).text, String(string.parts[index + 1 :]).text) for index in places)
    return [(holder, around.between(before, after, holder.node)) for before, after in sides]
