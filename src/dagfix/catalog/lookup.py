"""Finds a class by its import path, as it is in the target version."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dagfix.catalog.facts import Version
from dagfix.catalog.installed import InstalledSource
from dagfix.catalog.profile import ClassProfile
from dagfix.catalog.resolver import Known, Resolver, Source
from dagfix.catalog.shipped import VERSIONS, entry_at


class Catalog:
    def __init__(self, target: Version | None, site_packages: Sequence[Path] = (), oldest: Version = (1, 0)) -> None:
        """With no `target`, an answer holds in every version from `oldest` on that has the import path."""
        self._oldest = oldest
        self._target = target
        self._installed = InstalledSource(site_packages)
        self._known: Known = {}
        self._resolvers: dict[int, Resolver] = {}
        self._found: dict[str, ClassProfile | None] = {}

    def find(self, dotted: str) -> ClassProfile | None:
        if dotted not in self._found:
            self._found[dotted] = self._find(dotted)
        return self._found[dotted]

    def _find(self, dotted: str) -> ClassProfile | None:
        if not self._installed.may_extend_airflow(dotted):
            return None
        variants = (self._resolver(index).resolve(dotted) for index in self._versions_for(dotted))
        distinct = tuple(dict.fromkeys(filter(None, variants)))
        return ClassProfile(distinct) if distinct else None

    def _versions_for(self, dotted: str) -> list[int]:
        if self._target:
            return [max((index for index, version in enumerate(VERSIONS) if version <= self._target), default=0)]
        newest_first = list(reversed(range(len(VERSIONS))))
        having = [index for index in newest_first if entry_at(index, dotted)]
        return [index for index in having if VERSIONS[index] >= self._oldest] or having or newest_first[:1]

    def _resolver(self, index: int) -> Resolver:
        if index not in self._resolvers:
            # Of two versions that are equally near, the older has fewer template fields.
            nearest_first = sorted(range(len(VERSIONS)), key=lambda other: (abs(other - index), other))
            shipped: list[Source] = [partial(entry_at, other) for other in nearest_first]
            self._resolvers[index] = Resolver([self._installed.entry, *shipped], self._known)
        return self._resolvers[index]
