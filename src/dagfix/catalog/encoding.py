"""The format of the shipped data: what one name stands for in each version, as a line of JSON.

An entry is split into atoms, and each atom is stored once with the versions in which it holds. Classes change by a
parameter at a time, so seventeen versions take little more room than one.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping

from dagfix.catalog.facts import BaseCall, ClassFacts, Constructor, Method
from dagfix.catalog.modules import Entry

# A section, such as "bases" or "poke.writes", and one item in it.
Atom = tuple[str, str]
Sections = Mapping[str, list[str]]

_METHOD_SETS = ("uses", "inspects", "calls", "writes", "resets", "shared_writes", "pushes", "pulls")


def encode(entries: Mapping[int, Entry]) -> str:
    """`entries` goes by the index of the version. The line goes by a bit mask of those, in hexadecimal."""
    masks: defaultdict[Atom, int] = defaultdict(int)
    for index, entry in entries.items():
        for atom in _atoms(entry):
            masks[atom] |= 1 << index
    groups: dict[str, dict[str, list[str]]] = {}
    for (section, item), mask in sorted(masks.items()):
        groups.setdefault(f"{mask:x}", {}).setdefault(section, []).append(item)
    return json.dumps(groups, separators=(",", ":"), sort_keys=True)


class History:
    """One line, decoded a version at a time."""

    def __init__(self, name: str, line: str) -> None:
        self._name = name
        self._groups: dict[int, Sections] = {int(mask, 16): group for mask, group in json.loads(line).items()}
        self._entries: dict[tuple[int, ...], Entry] = {}

    def at(self, index: int) -> Entry | None:
        masks = tuple(mask for mask in self._groups if mask >> index & 1)
        if masks and masks not in self._entries:
            sections: defaultdict[str, list[str]] = defaultdict(list)
            for mask in masks:
                for section, items in self._groups[mask].items():
                    sections[section] += items
            self._entries[masks] = _entry(self._name, sections)
        return self._entries.get(masks)


def _atoms(entry: Entry) -> Iterator[Atom]:
    if isinstance(entry, tuple):
        yield "is", " ".join(entry)
        return
    yield "bases", " ".join(entry.bases)
    for section, items in (("fields", entry.template_fields), ("ext", entry.template_ext)):
        if items is not None:
            yield from ((section, item) for item in items or [""])
    yield from (("traits", trait) for trait in entry.traits)
    if entry.constructor:
        yield from _constructor_atoms(entry.constructor)
    for name, method in entry.methods.items():
        yield "methods", name
        if method.is_property:
            yield "properties", name
        for kind in _METHOD_SETS:
            yield from ((f"{name}.{kind}", item) for item in getattr(method, kind))


def _constructor_atoms(constructor: Constructor) -> Iterator[Atom]:
    yield "init", " ".join(constructor.positional)
    for keyword, default in constructor.defaults.items():
        # Most parameters default to None and are stored under their own name.
        yield "takes", keyword if default == "None" else f"{keyword}={default}"
    for keyword in {*constructor.defaults, *constructor.stored} - constructor.inspected:
        homes = constructor.stored.get(keyword, frozenset())
        if homes != {keyword} or keyword not in constructor.defaults:
            yield "stores", " ".join([keyword, *sorted(homes)])
    yield from (("inspects", keyword) for keyword in constructor.inspected)
    yield from (("inspects_with", f"{keyword}={other}") for keyword, other in constructor.inspected_with.items())
    yield from (("withholds", keyword) for keyword in constructor.withheld)
    yield from (("injects", f"{keyword}={source}") for keyword, source in constructor.injected.items())
    yield from (("assigns", f"{keyword}={source}") for keyword, source in constructor.assigned.items())
    for index, call in enumerate(constructor.base_calls):
        yield f"call{index}", call.base + ("**" if call.passes_kwargs else "")
        yield from ((f"relays{index}", keyword) for keyword in call.relayed)
        yield from ((f"carries{index}", " ".join([name, *sorted(held)])) for name, held in call.carried.items())
        yield from ((f"literals{index}", f"{name}={source}") for name, source in call.literals.items())


def _entry(name: str, sections: defaultdict[str, list[str]]) -> Entry:
    if "is" in sections:
        return tuple(sections["is"][0].split())
    return ClassFacts(
        name=name,
        bases=tuple(sections["bases"][0].split()),
        template_fields=tuple(sorted(filter(None, sections["fields"]))) if "fields" in sections else None,
        template_ext=tuple(sorted(filter(None, sections["ext"]))) if "ext" in sections else None,
        constructor=_constructor(sections) if "init" in sections else None,
        methods={method: _method(method, sections) for method in sections["methods"]},
        traits=frozenset(sections["traits"]),
    )


def _method(name: str, sections: defaultdict[str, list[str]]) -> Method:
    sets = {kind: frozenset(sections.get(f"{name}.{kind}", ())) for kind in _METHOD_SETS}
    return Method(is_property=name in sections["properties"], **sets)


def _constructor(sections: defaultdict[str, list[str]]) -> Constructor:
    defaults = _sources(sorted(sections["takes"]))
    inspected = frozenset(sections["inspects"])
    stored = {keyword: frozenset([keyword]) for keyword in defaults.keys() - inspected} | _sets(sections["stores"])
    calls: list[BaseCall] = []
    while target := sections.get(f"call{len(calls)}"):
        relayed, carried, literals = (sections[f"{kind}{len(calls)}"] for kind in ("relays", "carries", "literals"))
        base = target[0].removesuffix("**")
        calls.append(BaseCall(base, base != target[0], frozenset(relayed), _sets(carried), _sources(literals)))
    return Constructor(
        defaults=defaults,
        positional=tuple(sections["init"][0].split()),
        stored={keyword: homes for keyword, homes in stored.items() if homes},
        inspected=inspected,
        inspected_with=_sources(sections["inspects_with"]),
        withheld=frozenset(sections["withholds"]),
        injected=_sources(sections["injects"]),
        assigned=_sources(sections["assigns"]),
        base_calls=tuple(calls),
    )


def _sources(items: list[str]) -> dict[str, str]:
    return {keyword: source or "None" for keyword, _, source in (item.partition("=") for item in items)}


def _sets(items: list[str]) -> dict[str, frozenset[str]]:
    return {keyword: frozenset(members) for keyword, *members in map(str.split, items)}
