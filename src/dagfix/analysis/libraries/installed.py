"""Which installed libraries are heavy because they import a heavy one. Their source is read, never imported."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from dagfix.analysis.libraries.heavy import LOADED_BY_AIRFLOW, heavy_library, prefixes
from dagfix.catalog.installed import module_file

# Only what is not indented runs for sure. A regular expression spares parsing whole libraries.
_IMPORT = re.compile(r"^(?:from (\.*)([\w.]*) import \(?([\w, ]*)|import ([\w.]+))", re.MULTILINE)
_MAX_MODULES = 300


class Libraries:
    def __init__(self, site_packages: Sequence[Path]) -> None:
        self._roots = site_packages
        self._imports: dict[str, list[str]] = {}
        self._is_heavy: dict[str, bool] = {}

    def heavy_part(self, dotted: str) -> str | None:
        """The outermost package or module of the name whose import loads a heavy library."""
        return next(filter(self._loads_heavy, prefixes(dotted)), None) if self._roots else None

    def is_plain_function(self, dotted: str) -> bool:
        """Its module defines it with `def`, and not with `async def`."""
        module, _, name = dotted.rpartition(".")
        path = module_file(self._roots, module) if module else None
        return bool(path and re.search(rf"^def {re.escape(name)}\(", path.read_text("latin-1"), re.MULTILINE))

    def _loads_heavy(self, start: str) -> bool:
        if start not in self._is_heavy:
            self._is_heavy[start] = any(map(heavy_library, self._loaded_by(start)))
        return self._is_heavy[start]

    def _loaded_by(self, start: str) -> Iterator[str]:
        found, seen = [start], {start}
        for name in found:
            yield name
            top = name.partition(".")[0]
            if len(found) < _MAX_MODULES and top not in sys.stdlib_module_names and top not in LOADED_BY_AIRFLOW:
                new = [part for dotted in self._imports_of(name) for part in prefixes(dotted) if part not in seen]
                found += dict.fromkeys(new)
                seen.update(new)

    def _imports_of(self, name: str) -> list[str]:
        if name not in self._imports:
            path = module_file(self._roots, name)
            self._imports[name] = list(_imports_in(name, path)) if path else []
        return self._imports[name]


def _imports_in(name: str, path: Path) -> Iterator[str]:
    package = name.split(".") if path.name == "__init__.py" else name.split(".")[:-1]
    for dots, module, names, plain in _IMPORT.findall(path.read_text("latin-1")):
        base = package[: len(package) - len(dots) + 1] if dots else []
        dotted = plain or ".".join(filter(None, [*base, module]))
        yield dotted
        yield from (f"{dotted}.{part.split()[0]}" for part in names.split(",") if part.strip()[:1].islower())
