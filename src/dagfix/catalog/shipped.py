"""Looks names up in the generated data, parsing only the lines that are asked for."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from dagfix.catalog.encoding import History
from dagfix.catalog.facts import Version
from dagfix.catalog.modules import Entry

DATA = Path(__file__).with_name("data")
# The data counts versions by their place in this tuple: generate it again after a change.
VERSIONS: tuple[Version, ...] = ((1, 10), *((2, minor) for minor in range(12)), *((3, minor) for minor in range(4)))


def file_for(dotted: str) -> str:
    parts = dotted.split(".")
    if len(parts) > 3 and parts[1] == "providers":
        return f"{parts[2]}.txt"
    return "contrib.txt" if parts[1:2] == ["contrib"] else "core.txt"


def entry_at(index: int, dotted: str) -> Entry | None:
    history = _history(dotted)
    return history.at(index) if history else None


@cache
def _history(dotted: str) -> History | None:
    """A file holds a block for each module: its name on a line, then an indented line for each name in it."""
    module, _, name = dotted.rpartition(".")
    if not dotted.startswith("airflow."):
        return None
    block = _between(_text(file_for(dotted)), f"\n{module}\n", "\n\n")
    line = _between(f"\n{block}\n", f"\n {name} ", "\n")
    return History(name, line) if line else None


def _between(text: str, opening: str, closing: str) -> str:
    start = text.find(opening)
    return text[start + len(opening) : text.index(closing, start + 1)] if start >= 0 else ""


@cache
def _text(file_name: str) -> str:
    path = DATA / file_name
    return f"\n{path.read_text(encoding='utf-8')}\n" if path.is_file() else ""
