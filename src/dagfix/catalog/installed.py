"""Looks names up in installed source, which is read and never imported."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from pathlib import Path

from dagfix.catalog.modules import Entry, Module

_AIRFLOW_WORDS = re.compile("airflow|operator|sensor|hook", re.IGNORECASE)


class InstalledSource:
    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._modules: dict[str, Module | None] = {}

    def may_extend_airflow(self, dotted: str) -> bool:
        """A cheap test that saves parsing the likes of pandas."""
        if _AIRFLOW_WORDS.search(dotted):
            return True
        paths = (module_file(self._roots, name) for name in (dotted.rpartition(".")[0], dotted.partition(".")[0]))
        return any(b"airflow" in _read(path) for path in paths if path)

    def entry(self, dotted: str) -> Entry | None:
        if not self._roots:
            return None
        module_name, _, name = dotted.rpartition(".")
        if module := self.module(module_name):
            return module.entry(name) or tuple(f"{source}.{name}" for source in module.star_imports) or None
        package_name, _, submodule = module_name.rpartition(".")
        package = self.module(package_name)
        return package.entry(f"{submodule}.{name}") if package else None

    def module(self, name: str) -> Module | None:
        if name not in self._modules:
            path = module_file(self._roots, name)
            self._modules[name] = _parse(name, path) if path else None
        return self._modules[name]


def module_file(roots: Sequence[Path], name: str) -> Path | None:
    parts = name.split(".")
    if not all(part.isidentifier() for part in parts):
        return None
    stems = [root.joinpath(*parts) for root in roots]
    candidates = (path for stem in stems for path in (stem / "__init__.py", stem.with_suffix(".py")))
    return next((path for path in candidates if path.is_file()), None)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _parse(name: str, path: Path) -> Module | None:
    try:
        # Bad escapes in somebody's package are nothing that the user can act on.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return Module(name, _read(path), is_package=path.name == "__init__.py")
    except (SyntaxError, ValueError):
        return None
