"""Writes the tables that `dagfix.catalog.moves` reads."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from dagfix.catalog.facts import Version
from dagfix.catalog.moves import TARGETS, Move
from moves.history import History
from moves.release import Release

Installed = Mapping[str, str]
"""The distribution of each top-level module, and of each provider, that comes with an Airflow."""


def tables(releases: Mapping[Version, Release], installed: Mapping[Version, Installed]) -> dict[str, str]:
    by_target: defaultdict[str, dict[Version, Mapping[str, Any]]] = defaultdict(dict)
    for target in TARGETS:
        history, present = History(releases, target), installed[target]
        older = {
            module: name for version in installed if version < target for module, name in installed[version].items()
        }
        by_target["names"][target] = {dotted: _move(move) for dotted, move in history.names()}
        by_target["modules"][target] = dict.fromkeys(history.lost_modules(), True)
        by_target["arguments"][target] = {key: _set(asdict(value)) for key, value in history.arguments().items()}
        by_target["members"][target] = history.lost_members()
        lost = older.keys() - present.keys()
        by_target["packages"][target] = {module: older[module] for module in lost if module.isidentifier()}
        by_target["providers"][target] = {name: True for name in present if name.startswith("apache-airflow-")}
    return {f"{name}.json": _rendered(table) for name, table in by_target.items()}


def _move(move: Move) -> Any:
    parts = _set({**asdict(move), "arguments": {name: _set(asdict(each)) for name, each in move.arguments.items()}})
    return parts["to"] if parts.keys() == {"to"} else parts


def _set(parts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parts.items() if value}


def _rendered(by_target: Mapping[Version, Mapping[str, Any]]) -> str:
    """A line for each key, with its value at each version in which that changes."""
    lines = []
    for key in sorted({key for table in by_target.values() for key in table}):
        history, last = {}, None
        for (major, minor), table in by_target.items():
            if table.get(key) != last:
                history[f"{major}.{minor}"] = last = table.get(key)
        lines.append(f"{json.dumps(key)}:{json.dumps(history, separators=(',', ':'), sort_keys=True)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"
