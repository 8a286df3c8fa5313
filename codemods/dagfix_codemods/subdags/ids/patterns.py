"""Ids as patterns. `HOLE` is a part that is known only when the DAG loads."""

import ast
from collections.abc import Iterable, Sequence

from dagfix.analysis.airflow.ids import Ids
from dagfix.analysis.flow.frames import Frame
from dagfix.analysis.flow.strings import HOLE, Piece, may_equal, merged
from dagfix.analysis.python.tree import keyword

LIVE = "\1"
"""In an id: a task's own `task_id`, which has the group's prefix once the task has."""
UNNAMED = frozenset([HOLE, LIVE])


class LiveIds(Ids):
    """Tells the ids that follow a rename from those that are spelt out."""

    def of_task(self, task: ast.AST, frame: Frame | None, depth: int) -> frozenset[str]:
        """Of all tasks, only a SubDagOperator is gone afterwards."""
        given = keyword(task, "task_id") if isinstance(task, ast.Call) and keyword(task, "subdag") else None
        return self.texts(given, frame, depth) if given else frozenset([LIVE])

    def _texts_of_value(self, node: ast.AST, frame: Frame | None, depth: int) -> frozenset[str]:
        match node:
            case ast.Call(func=ast.Attribute(attr="child_id")) | ast.Attribute(attr="group_id"):
                return frozenset([LIVE])
        return super()._texts_of_value(node, frame, depth)


def split_at_last_dot(parts: Sequence[Piece]) -> tuple[list[Piece], list[Piece]] | None:
    """A SubDAG's id as its parent's and its operator's."""
    for position, part in reversed(list(enumerate(parts))):
        if isinstance(part, str) and "." in part:
            head, _, tail = part.rpartition(".")
            return merged([*parts[:position], head]), merged([tail, *parts[position + 1 :]])
    return None


def overlap(ones: Iterable[str], others: Iterable[str]) -> bool:
    """Whether two of the ids can be the same."""
    others = [other.replace(LIVE, HOLE) for other in others]
    return any(may_equal(one.replace(LIVE, HOLE), other) for one in ones for other in others)


def only(texts: Iterable[str]) -> str | None:
    """The one text, if it is known in full."""
    first, *others = set(texts) or {HOLE}
    return None if others or HOLE in first or LIVE in first else first


def shown(text: str) -> str:
    return text.replace(HOLE, "*").replace(LIVE, "*")
