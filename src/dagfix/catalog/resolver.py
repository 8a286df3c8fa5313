"""Follows a dotted name through re-exports to a class, and on to its bases."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dagfix.catalog.ancestry import Ancestry
from dagfix.catalog.facts import ClassFacts
from dagfix.catalog.modules import Entry

Source = Callable[[str], Entry | None]
# Shared between resolvers, so that a class that is the same in two versions is one object.
Known = dict[tuple[ClassFacts, tuple[Ancestry | None, ...]], Ancestry]


class Resolver:
    def __init__(self, sources: Sequence[Source], known: Known) -> None:
        """The first of `sources` that knows a name answers for it."""
        self._sources = sources
        self._known = known
        self._resolved: dict[str, Ancestry | None] = {}

    def resolve(self, dotted: str) -> Ancestry | None:
        if dotted not in self._resolved:
            self._resolved[dotted] = None  # Ends a circle of imports.
            found = (self._follow(entry) for source in self._sources if (entry := source(dotted)))
            self._resolved[dotted] = next(filter(None, found), None)
        return self._resolved[dotted]

    def _follow(self, entry: Entry) -> Ancestry | None:
        if isinstance(entry, ClassFacts):
            bases = tuple(self.resolve(base) for base in entry.bases)
            return self._known.setdefault((entry, bases), Ancestry(entry, bases))
        names = entry if len(entry) == 1 else sorted(entry, key=self._distance)
        return next(filter(None, map(self.resolve, names)), None)

    def _distance(self, dotted: str, hops: int = 4) -> int:
        """How far down the sources a name leads: of two imports, the one that works in this version is nearer."""
        for rank, source in enumerate(self._sources):
            entry = source(dotted)
            if isinstance(entry, tuple) and hops:
                return max(rank, min(self._distance(name, hops - 1) for name in entry))
            if entry:
                return rank
        return len(self._sources)
