"""One parsed Python file."""

import ast
import re
import sys
import warnings
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from dagfix.analysis.python.scopes import Function, Scope, ScopeBuilder
from dagfix.project.source import Source, Unreadable

Node = TypeVar("Node", bound=ast.AST)
Fact = TypeVar("Fact")

IDENTIFIER = re.compile(r"[^\W\d]\w*")
_PYTHON_2 = re.compile(r"^\s*(print\s+[\"'\w]|except\s+[\w.]+\s*,\s*\w+\s*:|exec\s+[\"'\w])", re.MULTILINE)


class Module:
    """Holds only what the file alone decides, so it outlives changes to other files."""

    def __init__(self, source: Source, tree: ast.Module) -> None:
        self.source = source
        self.path: Path = source.path
        self.text = source.text
        self.tree = tree
        self.scope = Scope(tree, None, self)
        builder = ScopeBuilder(self.scope)
        builder.build()
        self._nodes = builder.nodes
        self.scopes = builder.inner_scopes
        """The scope that each module, class, function, lambda and comprehension opens."""
        self.free_names: dict[str, list[ast.Name]] = dict(builder.free_names)
        """Reads of names that the file does not bind: builtins, and what a star import brings."""
        self._facts: dict[Callable[[Module], Any], Any] = {}

    def __repr__(self) -> str:
        return f"<module {self.path}>"

    def nodes(self, kind: type[Node]) -> list[Node]:
        """Every node of exactly this class, in the order in which they end."""
        return self._nodes.get(kind, [])

    def fact(self, compute: Callable[["Module"], Fact]) -> Fact:
        """`compute(self)`, computed once. It must depend on this file alone."""
        if compute not in self._facts:
            self._facts[compute] = compute(self)
        result: Fact = self._facts[compute]
        return result

    def discard(self) -> None:
        """Frees the tree at once. It is full of cycles, and dagfix runs without the collector."""
        for nodes in self._nodes.values():
            for node in nodes:
                node.__dict__.clear()
        for scope in self.scopes.values():
            scope.symbols.clear()
        self.__dict__.clear()

    @cached_property
    def functions(self) -> list[Function]:
        return [*self.nodes(ast.FunctionDef), *self.nodes(ast.AsyncFunctionDef)]

    @cached_property
    def import_statements(self) -> list[ast.Import | ast.ImportFrom]:
        found: list[ast.Import | ast.ImportFrom] = [*self.nodes(ast.Import), *self.nodes(ast.ImportFrom)]
        return sorted(found, key=lambda statement: (statement.lineno, statement.col_offset))

    @cached_property
    def star_imports(self) -> list[ast.ImportFrom]:
        return [statement for statement in self.nodes(ast.ImportFrom) if statement.names[0].name == "*"]

    @cached_property
    def attributes(self) -> dict[str, list[ast.Attribute]]:
        """Each `x.name`, read or written, by that name."""
        found: dict[str, list[ast.Attribute]] = {}
        for node in self.nodes(ast.Attribute):
            found.setdefault(node.attr, []).append(node)
        return found

    @cached_property
    def strings(self) -> list[str]:
        return [node.value for node in self.nodes(ast.Constant) if type(node.value) is str]

    @cached_property
    def names(self) -> frozenset[str]:
        """Every name that is bound or read, in any scope."""
        return frozenset(self.free_names).union(*(scope.symbols for scope in self.scopes.values()))

    @cached_property
    def lines(self) -> list[str]:
        """Without line ends. A form feed does not end a line."""
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def line_start(self, line: int) -> int:
        """The offset of a 1-based line; the end of the text for the line after the last."""
        return min(self._line_starts[line - 1], len(self.text))

    def offset(self, line: int, byte_column: int) -> int:
        """`ast` counts columns in UTF-8 bytes."""
        text = self.lines[line - 1]
        column = byte_column if text.isascii() else len(text.encode()[:byte_column].decode())
        return self._line_starts[line - 1] + column


def parse_module(source: Source) -> Module | Unreadable:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an invalid escape in the user's string is not our news
            return Module(source, ast.parse(source.text))
    except SyntaxError as error:
        return Unreadable(source.path, error.lineno or 1, _syntax_cause(source, error), source.text)
    except ValueError:
        return Unreadable(source.path, 1, "it holds null bytes, so it is not Python source", source.text)
    except (RecursionError, MemoryError):
        return Unreadable(source.path, 1, "it is nested more deeply than Python can parse", source.text)


def _syntax_cause(source: Source, error: SyntaxError) -> str:
    if _PYTHON_2.search(source.text):
        return "it is Python 2; convert it to Python 3 first"
    running = ".".join(map(str, sys.version_info[:2]))
    return f"{error.msg} (on Python {running}; if the file needs a newer Python, run dagfix on that)"
