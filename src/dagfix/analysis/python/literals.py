"""Where each character of a string literal's value is written: `ast` keeps neither escapes nor quotes."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import module_of, span, string_value

_QUOTE = r"""'{3}|"{3}|['"]"""
_OPENING = re.compile(rf"(?:[\s\\]|#.*\n)*(?P<prefix>[a-zA-Z]*)(?P<mark>{_QUOTE})")
_ESCAPE = re.compile(r"""\\(?:x..|u.{4}|U.{8}|N\{.*?\}|[0-7]{1,3}|[\\'"abfnrtv\n])""")
_IN_FIELD = re.compile(rf"({_QUOTE}).*?\1|[{{}}]", re.DOTALL)


@dataclass(frozen=True)
class Quotes:
    """One pair, of perhaps several that stand side by side."""

    start: int
    prefix: str
    mark: str

    def escaped(self, text: str) -> str | None:
        """As it has to be written between them. None if a raw string cannot hold it."""
        text = text.replace("{", "{{").replace("}", "}}") if "f" in self.prefix else text
        special = [self.mark[0], "\n"] if len(self.mark) == 1 else [self.mark[0]]
        if "r" in self.prefix:
            return None if any(character in text for character in special) else text
        for character in ("\\", *special):
            text = text.replace(character, "\\" + character.replace("\n", "n"))
        return text


@dataclass(frozen=True)
class Character:
    start: int
    end: int
    quotes: Quotes


def written_characters(node: ast.expr) -> list[Character] | None:
    """Of a string or an f-string, whose fields count as one character each. None for `f"{x=}"` and its like."""
    known = module_of(node).fact(_scanned)
    if node not in known:
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        length = sum(1 if (text := string_value(part)) is None else len(text) for part in parts)
        found = list(_characters(module_of(node).text, *span(node)))
        known[node] = found if len(found) == length else None
    return known[node]


def _scanned(_: Module) -> dict[ast.expr, list[Character] | None]:
    return {}


def _characters(text: str, position: int, end: int) -> Iterator[Character]:
    while opening := _OPENING.match(text, position, end):
        quotes, position = Quotes(opening.end(), opening["prefix"].lower(), opening["mark"]), opening.end()
        while position < end and not text.startswith(quotes.mark, position):
            start, position = position, _end_of_character(text, position, quotes)
            if "r" in quotes.prefix and text[start] == "\\":
                yield from (Character(each, each + 1, quotes) for each in range(start, position))
            elif text[start:position] != "\\\n":
                yield Character(start, position, quotes)
        position += len(quotes.mark)


def _end_of_character(text: str, position: int, quotes: Quotes) -> int:
    if text[position] == "\\":
        if "r" in quotes.prefix:
            return position + (2 if text[position + 1] in ("\\", quotes.mark[0]) else 1)
        escape = _ESCAPE.match(text, position)
        return escape.end() if escape else position + 1
    if "f" not in quotes.prefix or text[position] not in "{}":
        return position + 1
    if text[position + 1] == text[position]:
        return position + 2
    depth = 0
    for found in _IN_FIELD.finditer(text, position):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if not depth:
            return found.end()
    return len(text)
