"""A class together with its bases: what it inherits, and from where."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from dagfix.catalog.facts import MACHINERY, OPAQUE, SPREAD, SUPER, UNKNOWN, WITHOUT, ClassFacts, Method


@dataclass(frozen=True, eq=False)
class Ancestry:
    facts: ClassFacts
    # One for each of `facts.bases`; None where it is unknown.
    bases: tuple[Ancestry | None, ...]

    @cached_property
    def order(self) -> tuple[ClassFacts, ...]:
        """The method resolution order, as far as the bases are known."""
        known = [base for base in self.bases if base]
        if len(known) == 1:
            return (self.facts, *known[0].order)
        return (self.facts, *_linearise([*(list(base.order) for base in known), [base.facts for base in known]]))

    @cached_property
    def complete(self) -> bool:
        return all(base is not None and base.complete for base in self.bases)

    @cached_property
    def readable(self) -> bool:
        """Whether the facts tell all that the class does."""
        return self.complete and not any(OPAQUE in facts.traits for facts in self.additions)

    @cached_property
    def additions(self) -> tuple[ClassFacts, ...]:
        """The classes in `order` that are not Airflow's machinery or one of its bases."""
        machinery = self._machinery()
        return tuple(facts for facts in self.order if facts not in machinery)

    def _machinery(self) -> set[ClassFacts]:
        if MACHINERY in self.facts.traits:
            return set(self.order)
        return {facts for base in self.bases if base for facts in base._machinery()}

    def inherits(self, *names: str) -> bool:
        """Whether it is built on one of these base classes of Airflow's, not on a namesake."""
        return any(facts.name in names and MACHINERY in facts.traits for facts in self.order)

    def listed(self, attribute: Literal["template_fields", "template_ext"]) -> tuple[str, ...]:
        """The value of a class attribute, with UNKNOWN for what cannot be read."""
        owner = next((facts for facts in self.order if getattr(facts, attribute) is not None), None)
        if owner is None:
            return ()
        items: list[str] = []
        for item in getattr(owner, attribute):
            if item.startswith(SPREAD):
                source = self._of(owner).ancestor(item.removeprefix(SPREAD))
                items += source.listed(attribute) if source else [UNKNOWN]
            else:
                items.append(item)
        dropped = {item.removeprefix(WITHOUT) for item in items if item.startswith(WITHOUT)}
        return tuple(item for item in dict.fromkeys(items) if item.removeprefix(WITHOUT) not in dropped)

    def ancestor(self, dotted: str) -> Ancestry | None:
        """The base, direct or not, that this class's source calls `dotted`."""
        if dotted in self.facts.bases:
            return self.bases[self.facts.bases.index(dotted)]
        name = dotted.rpartition(".")[2]
        return next((each for each in self._family() if each is not self and each.facts.name == name), None)

    def called_base(self, caller: ClassFacts, dotted: str) -> ClassFacts | None:
        base = self._of(caller).ancestor(dotted)
        return base.facts if base else None

    def reachable(self, start: Iterable[tuple[ClassFacts, Method]]) -> Iterator[tuple[ClassFacts, Method]]:
        """These methods and all that they can run on `self`, short of Airflow's machinery."""
        pending = list(start)
        seen = {id(method) for _, method in pending}
        while pending:
            owner, method = pending.pop()
            yield owner, method
            for name in sorted(method.uses):
                found = self.method(name, owner)
                if found and found[0] in self.additions and id(found[1]) not in seen:
                    seen.add(id(found[1]))
                    pending.append(found)

    def method(self, name: str, caller: ClassFacts | None = None) -> tuple[ClassFacts, Method] | None:
        order = self.order
        if name.startswith(SUPER) and caller:
            name, order = name.removeprefix(SUPER), order[order.index(caller) + 1 :]
        return next(((facts, facts.methods[name]) for facts in order if name in facts.methods), None)

    def _of(self, facts: ClassFacts) -> Ancestry:
        return next(each for each in self._family() if each.facts is facts)

    def _family(self) -> Iterator[Ancestry]:
        yield self
        for base in self.bases:
            if base:
                yield from base._family()


def _linearise(orders: list[list[ClassFacts]]) -> Iterator[ClassFacts]:
    """Python's C3 merge. Where Python would refuse the bases, the leftmost wins."""
    while orders := [order for order in orders if order]:
        heads = [order[0] for order in orders]
        head = next((head for head in heads if not any(head in order[1:] for order in orders)), heads[0])
        yield head
        orders = [[facts for facts in order if facts is not head] for order in orders]
