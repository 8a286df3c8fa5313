"""Follows keywords through a class's chain of constructors."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from dagfix.catalog.ancestry import Ancestry
from dagfix.catalog.facts import (
    CONFIGURED,
    OWN_RENDERING,
    REQUIRED,
    UNKNOWN,
    BaseCall,
    ClassFacts,
    Constructor,
    Method,
)


@dataclass(frozen=True)
class Link:
    """One `__init__`, and the ones that it calls."""

    owner: ClassFacts
    constructor: Constructor
    # Each call, with its positional arguments named, and its target if that is known.
    calls: tuple[tuple[BaseCall, Link | None], ...]

    def walk(self) -> Iterator[Link]:
        yield self
        for _, link in self.calls:
            if link:
                yield from link.walk()

    def passes_on(self, call: BaseCall, keyword: str) -> bool:
        """Whether the keyword travels through this call inside `**kwargs`."""
        taken = keyword in self.constructor.defaults or keyword in self.constructor.withheld
        return call.passes_kwargs and not taken and keyword not in call.carried and keyword not in call.relayed

    @cached_property
    def accepted(self) -> dict[str, str]:
        """Every keyword that a caller can give, with its default."""
        inherited = {
            keyword: self.constructor.injected.get(keyword, default)
            for call, link in self.calls
            if link
            for keyword, default in link.accepted.items()
            if self.passes_on(call, keyword)
        }
        taken_by_name = dict.fromkeys(self.constructor.stored, UNKNOWN)
        return {**taken_by_name, **inherited, **self.constructor.defaults}

    @cached_property
    def declared_by_bases(self) -> frozenset[str]:
        return frozenset(name for link in self.walk() if link is not self for name in link.constructor.defaults)


class ConstructorChain:
    def __init__(self, ancestry: Ancestry) -> None:
        self._ancestry = ancestry
        self._first = self._link(0)
        self._links = list(self._first.walk()) if self._first else []
        self._added = [link for link in self._links if link.owner in ancestry.additions]

    def defaults(self) -> dict[str, str]:
        return self._first.accepted if self._first else {}

    def forwards(self, keyword: str) -> bool:
        if not self._first or not self._ancestry.readable or keyword not in self._first.accepted:
            return False
        return _forwards(self._first, keyword) and not any(keyword in link.constructor.assigned for link in self._added)

    def passes_the_rest_on(self) -> bool:
        def passes_on(link: Link) -> bool:
            is_known = UNKNOWN not in (*link.constructor.withheld, *link.constructor.inspected)
            return is_known and any(call.passes_kwargs and base for call, base in link.calls)

        return bool(self._first) and self._ancestry.readable and all(map(passes_on, self._added))

    def presets(self) -> dict[str, str]:
        presets: dict[str, str] = {}
        for link in reversed(self._added):
            presets |= _presets(link)
        # Whatever is passed, an assignment after `super().__init__` has the last word.
        for link in reversed(self._added):
            presets |= link.constructor.assigned
        return presets

    def rendered(self, given: Collection[str] | None) -> frozenset[str]:
        """The keywords that can take a template in a call with the `given` ones; with None, in any call."""
        return self._rendered - {
            keyword
            for link in self._added
            for keyword, other in link.constructor.inspected_with.items()
            if given is None or other in given or other in self.presets()
        }

    @cached_property
    def _rendered(self) -> frozenset[str]:
        ancestry = self._ancestry
        inspected = self._inspected_attributes()
        if (
            not self._first
            or not ancestry.readable
            or UNKNOWN in inspected
            or UNKNOWN in ancestry.listed("template_ext")
            or any(OWN_RENDERING in facts.traits for facts in ancestry.additions)
        ):
            return frozenset()
        # A property may do anything with what is assigned to it.
        fields = {name for name in ancestry.listed("template_fields") if not ancestry.method(name)}
        safe = fields - inspected - {UNKNOWN}
        homes = {keyword: self._homes(self._first, keyword) for keyword in self._first.accepted}
        return frozenset(keyword for keyword, attributes in homes.items() if attributes and attributes <= safe)

    def _methods_run(self) -> Iterator[tuple[ClassFacts, Method]]:
        owners = [link.owner for link in self._added if "__init__" in link.owner.methods]
        return self._ancestry.reachable((owner, owner.methods["__init__"]) for owner in owners)

    def _inspected_attributes(self) -> set[str]:
        inspected: set[str] = set()
        for owner, method in self._methods_run():
            inspected |= method.inspects
            if any(not self._ancestry.method(name, owner) for name in method.calls):
                inspected.add(UNKNOWN)
        return inspected

    def _homes(self, link: Link | None, keyword: str) -> set[str]:
        """The attributes that end up holding a keyword's value, and UNKNOWN if anything else sees it."""
        if link is None or link.owner not in self._ancestry.additions:
            return {UNKNOWN}
        constructor = link.constructor
        in_kwargs = keyword not in constructor.defaults
        if keyword in constructor.inspected or (in_kwargs and UNKNOWN in constructor.inspected):
            return {UNKNOWN}
        homes = set(constructor.stored.get(keyword, ()))
        for call, base in link.calls:
            if keyword in call.relayed or link.passes_on(call, keyword):
                homes |= self._homes(base, keyword)
            for argument, sources in call.carried.items():
                if keyword in sources:
                    homes |= self._homes(base, argument)
        return homes

    def _link(self, start: int) -> Link | None:
        order = self._ancestry.order
        for position, owner in enumerate(order[start:], start):
            if owner.constructor:
                calls = tuple(self._follow(position, call) for call in owner.constructor.base_calls)
                return Link(owner, owner.constructor, calls)
        return None

    def _follow(self, position: int, call: BaseCall) -> tuple[BaseCall, Link | None]:
        order = self._ancestry.order
        if call.base:
            base = self._ancestry.called_base(order[position], call.base)
            link = self._link(order.index(base)) if base and base in order[position + 1 :] else None
        else:
            link = self._link(position + 1)
        return (_with_names(call, link.constructor.positional) if link else call), link


def _with_names(call: BaseCall, positional: tuple[str, ...]) -> BaseCall:
    if "0" not in call.carried:
        return call
    names = {str(index): name for index, name in enumerate(positional)}
    carried = {names.get(argument, argument): sources for argument, sources in call.carried.items()}
    literals = {names.get(argument, argument): source for argument, source in call.literals.items()}
    return BaseCall(call.base, call.passes_kwargs, call.relayed, carried, literals)


def _forwards(link: Link, keyword: str) -> bool:
    if keyword not in link.declared_by_bases:
        return keyword in link.constructor.defaults
    if keyword not in link.constructor.defaults and UNKNOWN in link.constructor.withheld:
        return False
    takers = [
        (call, base)
        for call, base in link.calls
        if base and (keyword in base.constructor.defaults or keyword in base.declared_by_bases)
    ]
    return all(
        (keyword in call.relayed or link.passes_on(call, keyword)) and _forwards(base, keyword) for call, base in takers
    )


def _presets(link: Link) -> dict[str, str]:
    constructor = link.constructor
    presets = {
        keyword: default
        for keyword, default in constructor.defaults.items()
        if (keyword in link.declared_by_bases or keyword == "deferrable") and default not in (REQUIRED, CONFIGURED)
    }
    for call, _ in link.calls:
        presets |= {argument: call.literals.get(argument, UNKNOWN) for argument in call.carried}
    return presets | dict(constructor.injected)
