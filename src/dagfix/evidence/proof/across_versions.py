"""What differs between two Airflows by itself, and so is not held against the code."""

import re
from functools import cache

from dagfix.catalog.moves import table

_ANY_TASK = re.escape("any task of it")
_NOT_GIVEN = ("None", "''", "False", "not set")


def comparable(old: dict[str, str], new: dict[str, str]) -> dict[str, tuple[str, str]]:
    """Each field that the old side gave a value. One that was renamed is found by that value."""
    pairs = {}
    for name, was in old.items():
        now = new.get(name, "not set")
        if name not in new and (was in _NOT_GIVEN or any(was in value for value in new.values())):
            continue
        is_templated = name.startswith("rendered ")
        if not (is_templated and was in _NOT_GIVEN) and not _pulls_alike(was, now):
            pairs[name] = was, now
    return pairs


def _pulls_alike(was: str, now: str) -> bool:
    """A pull that named no task could get any task's value, so it may come to name one."""
    pattern = re.escape(was).replace(_ANY_TASK, "<task [^<>]*>")
    return "any task of it" in was and re.fullmatch(pattern, now) is not None


def is_its_successor(old_class: str, new_class: str) -> bool:
    return new_class in _successors().get(old_class, ())


@cache
def _successors() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for dotted, history in table("names").items():
        targets = (move.get("to", "") if isinstance(move, dict) else move or "" for move in history.values())
        found.setdefault(dotted.rpartition(".")[2], set()).update(target.rpartition(".")[2] for target in targets)
    return found
