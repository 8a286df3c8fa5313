"""Edits one id where it is written. Each function returns None if that cannot be done."""

import ast
from collections.abc import Callable, Sequence
from functools import partial

from dagfix.analysis.flow.strings import HOLE, Piece, merged, pieces
from dagfix.analysis.python.tree import ancestors
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.build import Expression
from dagfix_codemods.subdags.find.context_reads import InJinja
from dagfix_codemods.subdags.ids.patterns import only, split_at_last_dot
from dagfix_codemods.subdags.ids.references import Reference, Spot, takes_context
from dagfix_codemods.subdags.migration import Migration

Step = Callable[[], None]


def write(steps: Sequence[Step | None]) -> bool:
    """All of them, or none."""
    if None in steps:
        return False
    for step in filter(None, steps):
        step()
    return True


def string_of(migration: Migration, parts: Sequence[Piece]) -> Expression:
    match merged(parts):
        case [ast.expr() as whole] if not isinstance(whole, ast.FormattedValue):
            return migration.editor.keep(whole)
    return build.f_string(*(part if isinstance(part, str) else _field(migration, part) for part in merged(parts)))


def _field(migration: Migration, part: ast.expr) -> Expression:
    if not isinstance(part, ast.FormattedValue):
        return migration.editor.keep(part)
    for node in ast.walk(part):
        if isinstance(node, ast.Name):
            migration.editor.keep(node)
    return build.template(ast.unparse(ast.JoinedStr([part])).replace("{", "{{").replace("}", "}}"))


def replacing(migration: Migration, node: ast.expr, new: Callable[[], Expression]) -> Step:
    def step() -> None:
        if node not in migration.edited:
            migration.edited.add(node)
            migration.editor.replace(node, new())

    return step


def in_template(migration: Migration, where: InJinja, *changes: tuple[int, int, str]) -> Step | None:
    """Each change is a stretch of the template's text, and what it becomes."""
    found = [where.template.edit(*change) for change in changes]

    def step() -> None:
        for place, text in filter(None, found):
            if place not in migration.edited:
                migration.edited.add(place)
                migration.editor.edit_text(*place, text)

    return None if None in found else step


def around(migration: Migration, where: InJinja, before: str, after: str, inset: int = 0) -> Step | None:
    """Text at both ends of a Jinja node; with an inset of one, within its quotes."""
    if where.node is None:
        return None
    start, last, text = where.node.start, where.node.end - 1, where.template.text
    if start == last:
        return in_template(migration, where, (start, last + 1, before + text[start] + after))
    first = start, start + 1, text[start] + before if inset else before + text[start]
    second = last, last + 1, after + text[last] if inset else text[last] + after
    return in_template(migration, where, *[first] * bool(before), *[second] * bool(after))


def surrounded(migration: Migration, spot: Spot, before: Sequence[Piece], after: str = "") -> Step | None:
    """With a group's id in front, or a task's behind. What is wholly unknown may have its prefix already."""
    node = spot.node
    if node is None or (HOLE in spot.values and not isinstance(node, ast.JoinedStr)):
        return None
    if isinstance(node, ast.expr):
        return replacing(migration, node, partial(string_of, migration, [*before, *(pieces(node) or [node]), after]))
    first = node.node.inner[0] if node.node and node.node.kind in ("Concat", "Add") and not after else node.node
    if first is None or first.kind != "Const" or not all(isinstance(piece, str) for piece in before):
        return None
    return around(migration, InJinja(node.template, first), "".join(map(str, before)), after, inset=1)


def in_own_group(migration: Migration, reference: Reference, spot: Spot) -> Step | None:
    """As an id of the group that the running task is in, whichever that is."""
    node, pull, editor = spot.node, reference.where, migration.editor
    if node is None or HOLE in spot.values or migration.version < (2, 3):
        return None
    if isinstance(node, InJinja):
        return around(migration, node, "task.task_group.child_id(", ")")
    caller = pull.func.value if isinstance(pull, ast.Call) and isinstance(pull.func, ast.Attribute) else None

    def new() -> Expression:
        if caller and reference.kind == "pull" and isinstance(pull, ast.Call):
            task = editor.keep(caller) if takes_context(pull) else build.attribute(editor.keep(caller), "task")
        else:
            home = "airflow.sdk" if migration.version >= (3, 0) else "airflow.operators.python"
            task = build.subscript(build.call(editor.need(node, home, "get_current_context")), build.literal("task"))
        return build.call(build.attribute(build.attribute(task, "task_group"), "child_id"), editor.keep(node))

    is_returned = any(isinstance(outer, ast.Return | ast.Lambda) for outer in ancestors(node))
    return replacing(migration, node, new) if is_returned or (caller and reference.kind == "pull") else None


def as_parent(migration: Migration, spot: Spot) -> tuple[Step | None, list[Piece]]:
    """A child's DAG id less its last part, and that part."""
    parent, label = (only(value.rpartition(".")[side] for value in spot.values) for side in (0, 2))
    node = spot.node
    if isinstance(node, ast.expr):
        halves = split_at_last_dot(pieces(node) or []) or split_at_last_dot([only(spot.values) or ""])
        return (
            (replacing(migration, node, partial(string_of, migration, halves[0])), halves[1]) if halves else (None, [])
        )
    if node is None or node.node is None or label is None:
        return None, []
    *others, last = node.node.inner if node.node.kind in ("Concat", "Add") else [node.node]
    text, ending = node.template.text, f".{label}"
    if others and last.text == ending:
        end = others[-1].end
        return in_template(migration, node, (end - 1, last.end, text[end - 1])), [label]
    if last.kind == "Const" and text[: last.end - 1].endswith(ending):
        return in_template(migration, node, (last.end - 1 - len(ending), last.end, text[last.end - 1])), [label]
    is_plain = parent and not others and last.kind == "Const" and HOLE not in last.text
    return in_template(migration, node, (last.start + 1, last.end - 1, parent or "")) if is_plain else None, [label]
