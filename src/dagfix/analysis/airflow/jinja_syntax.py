"""jinja2's own lexer and parser, made to tell where each expression stands. They keep only line numbers.

Importing jinja2 takes as long as checking a small project, so import this module only when there is Jinja to read.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import TokenStream, ignored_tokens
from jinja2.parser import Parser

from dagfix.analysis.flow.strings import HOLE

HOLE_LETTER = "\N{LATIN LETTER ALVEOLAR CLICK}"
"""Stands for a hole. As a letter, it fits into a name, a string and plain text alike."""

Token = tuple[str, int, int]
"""Its kind, start and end."""

_ENVIRONMENT = Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], keep_trailing_newline=True)
_EXPRESSIONS = ("expression", "primary", "unary", "math1", "concat", "compare", "subscribed")


def tokens(text: str) -> list[Token]:
    """Less white space and comments, and only as far as the text can be split."""
    found: list[Token] = []
    with suppress(TemplateSyntaxError):
        found.extend(_tokens(_lexable(text)))
    return found


def _lexable(text: str) -> str:
    return text.replace(HOLE, HOLE_LETTER).replace("\r", " ")


def _tokens(text: str) -> Iterator[Token]:
    end = 0
    for _, kind, value in _ENVIRONMENT.lex(text):
        start = text.index(value, end)  # the lexer drops the white space before `{{-`
        end = start + len(value)
        if kind not in ignored_tokens:
            yield kind, start, end


class PlacingParser(Parser):
    """Each token gets its own number in the place of a line number, so every node leads back to a token."""

    def __init__(self, text: str) -> None:
        super().__init__(_ENVIRONMENT, "")
        text = _lexable(text)
        self._tokens = list(_tokens(text))
        self._spans: dict[int, tuple[nodes.Node, int, int]] = {}
        self._starts: dict[int, int] = {}
        """With any parentheses around the node."""
        numbered = ((number, kind, text[start:end]) for number, (kind, start, end) in enumerate(self._tokens))
        self.stream = TokenStream(_ENVIRONMENT.lexer.wrap(numbered), None, None)
        for name in _EXPRESSIONS:
            setattr(self, f"parse_{name}", self._placing(getattr(self, f"parse_{name}"), continues=False))
        for name in ("subscript", "call", "filter"):
            setattr(self, f"parse_{name}", self._placing(getattr(self, f"parse_{name}"), continues=True))

    def span(self, node: nodes.Node) -> tuple[int, int]:
        if id(node) in self._spans:
            return self._spans[id(node)][1:]
        inner = [self.span(child) for child in node.iter_child_nodes()] or [self._tokens[node.lineno][1:]]
        return min(start for start, _ in inner), max(end for _, end in inner)

    def _placing(self, parse: Callable[..., nodes.Node], continues: bool) -> Callable[..., nodes.Node]:
        """A call, a subscript or a filter continues the node that it is given."""

        def placed(*arguments: Any, **options: Any) -> nodes.Node:
            start = self._tokens[self.stream.current.lineno][1]
            node = parse(*arguments, **options)
            start = self._starts.get(id(arguments[0]), start) if continues else start
            self._spans.setdefault(id(node), (node, start, self._tokens[self.stream.current.lineno - 1][2]))
            self._starts[id(node)] = start
            return node

        return placed
