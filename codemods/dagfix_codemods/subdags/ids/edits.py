"""Edits one id where it is written. Each function returns None if that cannot be done."""

import ast
import re
from collections.abc import Sequence

from dagfix.analysis.python.tree import ancestors, module_of
from dagfix.rewrite.edit.draft import Range
from dagfix.rewrite.edit.quotes import preferred_quote
from dagfix_codemods.subdags.ids.references import Mention, Spot, takes_context
from dagfix_codemods.subdags.ids.strings import ANY, Piece, joined, only, pieces, split_at_last_dot
from dagfix_codemods.subdags.migration import Migration

Replacement = tuple[Range, str]

_QUOTED = re.compile(r"""(?P<quote>\\?['"])(?P<id>.*)(?P=quote)""", re.DOTALL)


def written(migration: Migration, spot: Spot) -> str:
    return migration.project.sources[spot.place[0]].text[spot.place[1] : spot.place[2]] if spot.place else ""


def code_for(migration: Migration, parts: Sequence[Piece], near: ast.expr) -> str:
    """In the quotes that the node has, and that an f-string around it leaves free."""
    own = re.search(r"""['"]""", migration.draft.text(near))
    quote = own[0] if own else module_of(near).fact(preferred_quote)
    around = next((outer for outer in ancestors(near) if isinstance(outer, ast.JoinedStr)), None)
    if around and not own:
        quote = "'" if migration.draft.text(around).endswith('"') else '"'
    return joined(parts, migration.draft.keep, quote)


def surrounded(migration: Migration, spot: Spot, before: Sequence[Piece], after: str = "") -> Replacement | None:
    """With a group's id in front, or a task's behind."""
    if spot.place is None or (ANY in spot.values and not isinstance(spot.node, ast.JoinedStr)):
        return None
    if spot.node:
        return spot.place, code_for(migration, [*before, *(pieces(spot.node) or [spot.node]), after], spot.node)
    found = _QUOTED.fullmatch(written(migration, spot))
    if not found or not all(isinstance(piece, str) for piece in before):
        return None
    return spot.place, f"{found['quote']}{''.join(map(str, before))}{found['id']}{after}{found['quote']}"


def in_own_group(migration: Migration, mention: Mention, spot: Spot) -> Replacement | None:
    """As an id of the group that the running task is in, whichever that is."""
    if spot.place is None or ANY in spot.values or migration.version < (2, 3):
        return None
    if spot.node is None:
        task = "task"
    elif isinstance(mention.home, ast.Call) and isinstance(mention.home.func, ast.Attribute) and mention.kind == "pull":
        task = migration.draft.text(mention.home.func.value) + ("" if takes_context(mention.home) else ".task")
    elif any(isinstance(outer, ast.Return | ast.Lambda) for outer in ancestors(spot.node)):
        home = "airflow.sdk" if migration.version >= (3, 0) else "airflow.operators.python"
        task = f"{migration.imported(spot.node, home, 'get_current_context')}()[{migration.literal('task', spot.node)}]"
    else:
        return None
    return spot.place, f"{task}.task_group.child_id({written(migration, spot)})"


def as_parent(migration: Migration, spot: Spot) -> tuple[Replacement, list[Piece]] | None:
    """A child's DAG id less its last part, and that part."""
    if spot.place is None:
        return None
    parent, label = (only(value.rpartition(".")[side] for value in spot.values) for side in (0, 2))
    if spot.node:
        if halves := split_at_last_dot(pieces(spot.node) or []):
            return (spot.place, code_for(migration, halves[0], spot.node)), halves[1]
        if parent and label:
            migration.draft.drop(spot.node)
            return (spot.place, code_for(migration, [parent], spot.node)), [label]
        return None
    text = written(migration, spot)
    shortened, count = re.subn(rf"""\.{re.escape(label or "")}(?=\\?['"]$)""", "", text)
    found = _QUOTED.fullmatch(text)
    if label and count:
        return (spot.place, re.sub(r"""\s*[~+]\s*(\\?['"])\1$""", "", shortened)), [label]
    if label and parent and found and not re.search(r"%|\{\d*\}|['\"]", found["id"]):
        return (spot.place, f"{found['quote']}{parent}{found['quote']}"), [label]
    return None


def write(migration: Migration, replacements: Sequence[Replacement | None]) -> bool:
    """All of them, or none."""
    if None in replacements:
        return False
    for place, text in dict.fromkeys(filter(None, replacements)):
        migration.draft.overwrite(place, text)
    return True
