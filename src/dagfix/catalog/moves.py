"""What became of Airflow's names, arguments and attributes, as seen from the version that code is upgraded to."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from dagfix.catalog.facts import Version
from dagfix.catalog.shipped import DATA, VERSIONS

UPGRADE_DATA = DATA / "upgrade"
TARGETS: tuple[Version, ...] = tuple(version for version in VERSIONS if version >= (2, 11))
_PROVIDER = re.compile(r"airflow\.providers\.((?:apache|atlassian|cncf|common|dbt|microsoft)\.\w+|\w+)")


@dataclass(frozen=True)
class Argument:
    """What became of a keyword. With nothing set, it is gone and only a person can replace it."""

    renamed_to: str = ""
    key: str = ""
    """Its value now goes under this key, in a dict given as `renamed_to`."""
    choices: Sequence[str] = ()
    """It was a switch, and `renamed_to` takes one of these words: for on, and for off."""
    has_no_effect: bool = False
    lost_its_meaning: bool = False
    """The class still takes it, and no longer does with it what it did."""
    hint: str = ""


@dataclass(frozen=True)
class Move:
    """What became of an import path that is gone or deprecated."""

    to: str = ""
    """Empty if nothing takes its place."""
    still_works: bool = False
    hint: str = ""
    """What Airflow's last deprecation warning said."""
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    """The keywords that the old class dealt with before it handed the rest to the new one."""
    presets: Mapping[str, str] = field(default_factory=dict)
    """The source of each value that the old class gave the new one unless told otherwise."""
    positional: tuple[str, ...] = ()
    """The old class's own parameters that can be given by position."""
    differs_in: tuple[str, ...] = ()
    """Methods of the old class that the new one does not share."""


class Moves:
    def __init__(self, target: Version) -> None:
        self.target = target

    def of_name(self, dotted: str) -> Move | None:
        """None for a name that is current, or that Airflow never had."""
        found = self._at(table("names").get(dotted))
        if not isinstance(found, dict):
            return Move(found) if found else None
        arguments = {name: Argument(**parts) for name, parts in found.get("arguments", {}).items()}
        sequences = {name: tuple(found.get(name, ())) for name in ("positional", "differs_in")}
        return Move(**{**found, **sequences, "arguments": arguments})

    def lacks_module(self, dotted: str) -> bool:
        """Whether it is, or is in, a module that an older version had and the target has not."""
        parts = dotted.split(".")
        return any(self._at(table("modules").get(".".join(parts[:end]))) for end in range(2, len(parts) + 1))

    def names_in(self, module: str) -> list[str]:
        """Those of a module's names that have a `Move`."""
        listed = (dotted.rpartition(".") for dotted in table("names") if dotted.startswith(f"{module}."))
        return [name for owner, _, name in listed if owner == module and self.of_name(f"{module}.{name}")]

    def of_argument(self, lineage: Iterable[str], keyword: str) -> Argument | None:
        """For a class with these short names, itself first. None if no deprecation ever named the keyword."""
        found = (self._at(table("arguments").get(f"{name}.{keyword}")) for name in lineage)
        return next((Argument(**parts) for parts in found if parts is not None), None)

    def has_lost(self, lineage: Iterable[str], member: str) -> bool:
        """Whether an attribute or method is gone from a hook, `DAG`, or what a task gets as `ti` and `dag_run`."""
        known = next((name for name in lineage if name in table("members")), None)
        return member in (self._at(table("members").get(known or "")) or ())

    def lost_package(self, top_level_module: str) -> str | None:
        """The distribution of a module that an older Airflow installed with itself, and the target does not."""
        found: str | None = self._at(table("packages").get(top_level_module))
        return found

    def comes_with(self, provider: str) -> bool:
        return bool(self._at(table("providers").get(provider)))

    def _at(self, history: Mapping[str, Any] | None) -> Any:
        """Each value holds from the version that is its key until the next."""
        holding = [value for since, value in (history or {}).items() if _version(since) <= self.target]
        return holding[-1] if holding else None


def provider_package(dotted: str) -> str | None:
    """The distribution that has an import path, if that is a provider's."""
    found = _PROVIDER.match(dotted)
    return f"apache-airflow-providers-{re.sub('[._]', '-', found[1])}" if found else None


def _version(text: str) -> Version:
    major, minor = text.split(".")
    return int(major), int(minor)


@cache
def table(name: str) -> Mapping[str, Any]:
    loaded: dict[str, Any] = json.loads((UPGRADE_DATA / f"{name}.json").read_text(encoding="utf-8"))
    return loaded
