"""What a codemod is, and how it reports on a node."""

import ast
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import column_of, module_of
from dagfix.rewrite.engine.change import Advice, Change, Skip


@dataclass(frozen=True)
class Codemod:
    """Its name and its manual page are the name and docstring of the module or package that defines `find`."""

    find: Callable[[Project], Iterable[Change | Skip | Advice]]
    feeds_back: bool = False
    """Its changes can free more for the codemods just before it, so they repeat together."""
    is_for_parse_time: bool = False
    """Its changes have no other purpose, so one that does not pay is not made."""

    @property
    def name(self) -> str:
        return self.find.__module__.rpartition(".")[2]

    @property
    def doc(self) -> str:
        return inspect.getdoc(sys.modules[self.find.__module__]) or ""


class Blocked(Exception):
    """Raised deep in a codemod's planning, and turned into a `Skip` at its top."""

    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle.reason)
        self.obstacle = obstacle

    @classmethod
    def at(cls, node: ast.AST, reason: str, cure: str = "") -> "Blocked":
        return cls(Obstacle.at(node, reason, cure))


def change_at(node: Any, subject: str, title: str, **parts: Any) -> Change:
    return Change(module_of(node).path, node.lineno, subject, title, column=column_of(node), **parts)


def skip_at(node: Any, subject: str, title: str, obstacle: Obstacle) -> Skip:
    blocker = obstacle.path, obstacle.line
    path = module_of(node).path
    return Skip(path, node.lineno, subject, title, obstacle.reason, obstacle.cure, blocker, column_of(node))
