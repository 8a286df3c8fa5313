"""What one load of the project on a real Airflow cost. It decides what is worth changing, never what is safe.

Lines are those of the files as they were loaded. A *module* is a library's: the project's own go by their paths.
Nothing here holds the key or the value of a Variable or a Connection.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

Key = TypeVar("Key")


class Line(NamedTuple):
    path: Path
    number: int


class Function(NamedTuple):
    path: Path
    name: str
    """With the classes and functions around it, such as "Catalog.fetch". A file's own body is "<module>"."""


@dataclass(frozen=True)
class Work:
    """What a line or a function does, with all that it calls. Importing a library is counted by module instead."""

    seconds: float = 0
    calls: int = 0
    """A line that calls no Python code has the count of its function. In a very long parse, quick calls are missed."""
    variables: int = 0
    connections: int = 0
    own_lookups: int = 0
    """Those for which it is the project's innermost line or function."""
    repeated_lookups: int = 0
    """Those of a key that the same parse had asked for already."""

    @property
    def lookups(self) -> int:
        return self.variables + self.connections

    def __add__(self, other: "Work") -> "Work":
        return Work(*(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class ParseCosts:
    """One parse of one file, in a fork of the DAG processor."""

    loaded: Mapping[str, str | Line] = field(default_factory=dict)
    """Each module that the processor did not have, and the module or line that imported it. "" is Airflow itself."""
    imports: Mapping[Line, frozenset[str]] = field(default_factory=dict)
    """What each line imported directly, loaded already or not. A call that imports inside a library counts too."""
    lines: Mapping[Line, Work] = field(default_factory=dict)
    functions: Mapping[Function, Work] = field(default_factory=dict)
    seconds: float = 0
    dags: int = 0
    is_whole: bool = True
    """False if the file failed or ran out of time. The figures then go as far as it came."""


@dataclass(frozen=True)
class Costs:
    """Empty, and false, where no Airflow has loaded the project."""

    files: Mapping[Path, ParseCosts] = field(default_factory=dict)
    module_seconds: Mapping[str, float] = field(default_factory=dict)
    """Each module's own time to import, without the modules that it imports."""
    module_imports: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """What each module imports directly. A name that a module loads on demand is here too, as "module.name"."""
    built_in: frozenset[str] = frozenset()
    """What Airflow has before it runs any of the project's code, in the processor and on a worker."""
    plugins: ParseCosts = field(default_factory=ParseCosts)
    """The processor's start: the project's plugins and `airflow_local_settings.py`."""
    pre_imports: Mapping[Path, tuple[str, ...]] = field(default_factory=dict)
    """For each parsed file, the modules that the processor imports before it forks, and keeps for all files."""

    def __bool__(self) -> bool:
        return bool(self.files)

    def needs(self, *imported: str) -> frozenset[str]:
        """All that these imports load beyond `built_in`. `from a.b import c` is "a.b.c", be `c` a module or not."""
        found: set[str] = set()
        pending = list(imported)
        while pending:
            name = pending.pop()
            if name and name not in found and name not in self.built_in:
                found.add(name)
                pending += (name.rpartition(".")[0], *self.module_imports.get(name, ()))
        return frozenset(found & self.module_seconds.keys())

    def is_module(self, name: str) -> bool:
        """One that was seen to load. A name that a module gives on demand has no time of its own."""
        return self.module_seconds.get(name, 0) > 0

    def seconds(self, modules: Iterable[str]) -> float:
        return sum(self.module_seconds.get(module, 0) for module in modules)

    @cached_property
    def at_start(self) -> frozenset[str]:
        """What the processor has before it meets a DAG file."""
        return self.built_in.union(self.plugins.loaded)

    @cached_property
    def preloaded(self) -> frozenset[str]:
        """What its pre-imports add to that. One of them brings `needs(module) - at_start`."""
        return self.needs(*(module for modules in self.pre_imports.values() for module in modules)) - self.at_start

    def cold(self, path: Path) -> frozenset[str]:
        """What a worker loads for this file. In the processor it is only `files[path].loaded`."""
        parse = self.files[path]
        return self.needs(*parse.loaded, *(module for modules in parse.imports.values() for module in modules))

    @cached_property
    def lines(self) -> Mapping[Line, Work]:
        """Summed over one pass."""
        return _summed(parse.lines for parse in self.files.values())

    @cached_property
    def functions(self) -> Mapping[Function, Work]:
        """Summed over one pass."""
        return _summed(parse.functions for parse in self.files.values())


def _summed(parses: Iterable[Mapping[Key, Work]]) -> dict[Key, Work]:
    total: dict[Key, Work] = {}
    for parse in parses:
        for key, work in parse.items():
            total[key] = total[key] + work if key in total else work
    return total


NO_COSTS = Costs()
