"""The items between a pair of brackets: arguments, parameters, elements or entries. Comments and layout stay."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dagfix.rewrite.edit.lazy import code, cst
from dagfix.rewrite.edit.lines import leading_space, shifted

_COMMENT = re.compile(r"#.*")


@dataclass
class Brackets:
    head: str
    """Up to and with the opening bracket."""
    items: list[str]
    gaps: list[str]
    """The space and comments before each item, and last those before the closing bracket."""
    has_last_comma: bool
    tail: str
    empty: str = ""
    """How a tuple or a set is written without items."""

    @property
    def is_tuple(self) -> bool:
        return self.empty == "()"

    @classmethod
    def of_expression(cls, text: str) -> Brackets:
        """Of a call or a display. Raises ValueError for anything else."""
        node: Any = cst.parse_expression(f"({text})")
        if isinstance(node, cst.Tuple) and len(node.lpar) == 1:
            return cls._split(text, "", "", node.elements, "", "", "()")
        if isinstance(node, cst.Call):
            head = code(node.func) + code(node.whitespace_after_func) + "("
            found = cls._split(text, head, code(node.whitespace_before_args), node.args, "", ")")
            if len(node.args) == 1 and isinstance(only := node.args[0].value, cst.GeneratorExp) and not only.lpar:
                found.items = [f"({found.items[0]})"]
            return found
        if isinstance(node, cst.Tuple):
            left, right = code(node.lpar[-1]), code(node.rpar[0])
        elif isinstance(node, cst.List):
            left, right = code(node.lbracket), code(node.rbracket)
        elif isinstance(node, cst.Dict | cst.Set):
            left, right = code(node.lbrace), code(node.rbrace)
        else:
            raise ValueError("no brackets")
        empty = "()" if isinstance(node, cst.Tuple) else "set()" if isinstance(node, cst.Set) else ""
        return cls._split(text, left[0], left[1:], node.elements, right[:-1], right[-1], empty)

    @classmethod
    def of_parameters(cls, header: str) -> Brackets:
        """`header` runs from `def` to where the body starts."""
        node = cst.ensure_type(cst.parse_module(header + "pass").body[0], cst.FunctionDef)
        own = node.params
        parts = [*own.posonly_params, own.posonly_ind, *own.params, own.star_arg, *own.kwonly_params, own.star_kwarg]
        items = [part for part in parts if isinstance(part, cst.CSTNode)]
        head, opening = header[: header.index("(") + 1], code(node.whitespace_before_params)
        tail = header[len(head + opening + "".join(map(code, items))) :]
        return cls._split(header, head, opening, items, "", tail)

    @classmethod
    def _split(
        cls, text: str, head: str, opening: str, nodes: Sequence[Any], closing: str, tail: str, empty: str = ""
    ) -> Brackets:
        items, gaps, comma = [], [opening], None
        for node in nodes:
            comma = node.comma if isinstance(node.comma, cst.Comma) else None
            fields = [name for name in ("whitespace_after_arg", "whitespace_after_param") if hasattr(node, name)]
            bare = node.with_changes(**dict.fromkeys(fields, cst.SimpleWhitespace("")))
            before, after = (code(comma.whitespace_before), code(comma.whitespace_after)) if comma else ("", "")
            items.append(code(bare.with_changes(comma=cst.Comma()))[:-1] + before)
            gaps.append(after + "".join(code(getattr(node, name)) for name in fields))
        gaps[-1] += closing
        found = cls(head, items, gaps, comma is not None, tail, empty)
        if str(found) != text:
            raise ValueError("libcst does not reproduce the code")
        return found

    def __str__(self) -> str:
        ends_in_comma = self.has_last_comma or (self.is_tuple and len(self.items) == 1)
        commas = [","] * (len(self.items) - 1) + ["," * ends_in_comma]
        body = "".join(item + comma + gap for item, comma, gap in zip(self.items, commas, self.gaps[1:], strict=False))
        if not self.items and self.empty:
            return self.empty.replace("()", f"({self.gaps[0]})")
        return self.head + self.gaps[0] + body + self.tail

    def remove(self, index: int) -> None:
        before, after = self.gaps[index : index + 2]
        is_last = index == len(self.items) - 1
        del self.items[index]
        if "#" not in before + after:
            keeps_break = "\n" in after and "\n" not in before and index > 0
            gap = "" if not self.items else after if is_last or keeps_break else before
        elif "\n" not in before:
            gap = after
        else:
            lines, _, indent = before.rpartition("\n")
            comments = "".join(f"\n{indent}{comment}" for comment in _COMMENT.findall(after))
            gap = lines + comments + "\n" + (after.rpartition("\n")[2] if "\n" in after else indent)
        self.gaps[index : index + 2] = [gap]

    def insert(self, index: int, item: str) -> None:
        """Laid out like the others. A comment stays with the item that it stood above or behind."""
        gap, indent = self.gaps[index], self.item_indent()
        between = " " if indent is None else "\n" + indent
        if not self.items:
            self.gaps = [gap + "    " * ("\n" in gap), "\n" + gap.rpartition("\n")[2] if "\n" in gap else ""]
        elif index == len(self.items):
            lines, newline, last = gap.rpartition("\n")
            if "#" in lines:
                between = f"{lines}\n{self.gaps[0].rpartition(chr(10))[2] if indent is None else indent}"
            self.gaps[index:] = [between, newline + last]
        elif "\n" in gap and indent is not None:
            behind, _, above = gap.partition("\n")
            self.gaps[index : index + 1] = [behind + "\n" + gap.rpartition("\n")[2], "\n" + above]
        else:
            self.gaps[index : index + 1] = [gap, between] if index == 0 or "#" in gap else [between, gap]
        self.items.insert(index, item)

    def item_indent(self) -> str | None:
        """Of the last item that starts a line, if the items stand on lines of their own."""
        breaks = [gap for gap in self.gaps[1:-1] or self.gaps[:1] if "\n" in gap]
        return breaks[-1].rpartition("\n")[2] if breaks else None

    def join_lines(self, room: int) -> None:
        """Items that share one line between the brackets' own come up to the first, as a formatter would put them."""
        joined = self.head + ", ".join(self.items) + self.tail.partition("\n")[0]
        is_one_row = "\n" in self.gaps[0] and not any("\n" in gap for gap in self.gaps[1:-1])
        if (
            is_one_row
            and not self.has_last_comma
            and "#" not in "".join(self.gaps)
            and "\n" not in joined
            and len(joined) <= room
        ):
            self.gaps = ["", *self.gaps[1:-1], ""]

    def put_one_per_line(self, indent: str, step: str) -> None:
        """`indent` is that of the line on which the head starts."""
        outer = leading_space(self.head.rpartition("\n")[2]) if "\n" in self.head else indent
        old = outer
        for index, gap in enumerate(self.gaps):
            new = outer + step * (index < len(self.items))
            old = gap.rpartition("\n")[2] if "\n" in gap else old
            behind, *above = gap.split("\n")
            comments = "".join(f"\n{outer}{step}{line.strip()}" for line in above if line.strip())
            self.gaps[index] = f"{behind.rstrip()}{comments}\n{new}"
            if index < len(self.items):
                self.items[index] = shifted(self.items[index], old, new)
        if self.is_tuple and not self.head:
            self.head, self.tail = "(", ")"
        self.has_last_comma = True
