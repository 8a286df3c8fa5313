"""Which of the project's files an import names."""

import ast
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from dagfix.analysis.libraries.heavy import HEAVY_PACKAGES
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import parent, symbol_of
from dagfix.project.layout import Layout

# Airflow appends the project's folders to sys.path, so a package that is installed wins over a folder of its name.
_INSTALLED = frozenset({"airflow", *(package.partition(".")[0] for package in HEAVY_PACKAGES)})


@dataclass(frozen=True)
class Local:
    """A module or package of the project."""

    stem: str
    """Its path, less `.py` or `/__init__.py`."""
    file: Path | None
    """None for a namespace package."""
    root: str
    """The folder on `sys.path` from which it was found."""


class Locator:
    """Depends only on which files exist and what they define, so it is kept while files are edited."""

    def __init__(self, layout: Layout, paths: Iterable[Path], modules: Mapping[Path, Module]) -> None:
        self._layout = layout
        self._defined = {path: _defined_names(module) for path, module in modules.items()}
        self._files: dict[str, Path | None] = {}
        for path in sorted(paths, key=lambda path: path.name == "__init__.py"):
            self._files[str(path).removesuffix(".py").removesuffix(os.sep + "__init__")] = path
        top = str(layout.root)
        for stem in list(self._files):
            while len(stem) > len(top) and (stem := os.path.dirname(stem)) not in self._files:
                self._files[stem] = None
        self._by_last_name: defaultdict[str, list[str]] = defaultdict(list)
        for stem in self._files:
            self._by_last_name[os.path.basename(stem)].append(stem)
        self._found: dict[tuple[str, str, frozenset[str]], tuple[Local, ...]] = {}

    def find(self, importer: Path, dotted: str, wanted: frozenset[str]) -> tuple[Local, ...]:
        """The modules that `dotted` may be; several if that is unclear. `wanted` are the names taken from it."""
        if dotted.partition(".")[0] in sys.stdlib_module_names:
            return ()
        if not dotted.startswith(".") and dotted.rpartition(".")[2] not in self._by_last_name:
            return ()
        key = os.path.dirname(importer), dotted, wanted
        if key not in self._found:
            self._found[key] = self._relative(*key[:2]) if dotted.startswith(".") else self._absolute(*key)
        return tuple(local for local in self._found[key] if local.file != importer or dotted.startswith("."))

    def imports_of(self, module: Module) -> dict[ast.alias, tuple[Local, ...]]:
        """The module after `import` or `from`, for each alias where that is the project's."""
        found = {}
        for statement in module.import_statements:
            if isinstance(statement, ast.ImportFrom):
                wanted = frozenset(alias.name for alias in statement.names)
                found.update(dict.fromkeys(statement.names, self.find(module.path, module_name(statement), wanted)))
            else:
                found.update(
                    {alias: self.find(module.path, alias.name, _names_taken(alias)) for alias in statement.names}
                )
        return {alias: located for alias, located in found.items() if located}

    def files_run(self, module: Module) -> dict[ast.alias, list[Path]]:
        """What each such alias runs directly: the module that it names, and the packages above that."""
        found = {}
        for alias, located in module.fact(self.imports_of).items():
            run = self.run_by(alias, located)
            found[alias] = [local.file for local in run if local.file and local.file != module.path]
        return found

    def run_by(self, alias: ast.alias, located: tuple[Local, ...]) -> list[Local]:
        run = [package for local in located for package in (*self.packages_above(local), local)]
        if isinstance(parent(alias), ast.ImportFrom):
            run += filter(None, (self.child(local, alias.name) for local in located))
        return run

    def is_local(self, importer: Path, dotted: str) -> bool:
        top = dotted.partition(".")[0]
        return (top not in _INSTALLED or "." in dotted) and bool(self.find(importer, dotted, _ANYTHING))

    def child(self, package: Local, name: str) -> Local | None:
        return self._at(package.stem + os.sep + name, package.root)

    def packages_above(self, local: Local) -> Iterator[Local]:
        """Outermost last. Importing a module runs their `__init__.py` too."""
        stem = os.path.dirname(local.stem)
        while len(stem) > len(local.root) and (package := self._at(stem, local.root)):
            yield package
            stem = os.path.dirname(stem)

    def _at(self, stem: str, root: str) -> Local | None:
        return Local(stem, self._files[stem], root) if stem in self._files else None

    def _relative(self, folder: str, dotted: str) -> tuple[Local, ...]:
        name = dotted.lstrip(".")
        for _ in range(len(dotted) - len(name) - 1):
            folder = os.path.dirname(folder)
        local = self._at(os.path.join(folder, *name.split(".")) if name else folder, folder)
        return (local,) if local else ()

    def _absolute(self, folder: str, dotted: str, wanted: frozenset[str]) -> tuple[Local, ...]:
        tail = os.sep + dotted.replace(".", os.sep)
        stems = [stem for stem in self._by_last_name[dotted.rpartition(".")[2]] if stem.endswith(tail)]
        matches = [Local(stem, self._files[stem], stem.removesuffix(tail)) for stem in stems]
        plausible = [local for local in matches if self._offers(local, wanted)]
        is_installed = dotted.partition(".")[0] in _INSTALLED
        certain = plausible if is_installed else [local for local in matches if local.file or local in plausible]
        roots = set(map(str, self._layout.import_roots))
        foreign = {str(other) for other in self._layout.dag_folders if not Path(folder).is_relative_to(other)}
        above = [local for local in plausible if (folder + os.sep).startswith(local.root + os.sep)]
        return tuple(
            [local for local in certain if local.root in roots - foreign - {str(self._layout.root)}]
            or [local for local in certain if local.root in roots]
            or sorted(above, key=lambda local: -len(local.root))[:1]
            or ([] if is_installed else plausible)
        )

    def _offers(self, local: Local, wanted: frozenset[str]) -> bool:
        defined = self._defined.get(local.file, _ANYTHING) if local.file else frozenset()
        if "*" in defined or ("*" in wanted and (local.file or os.path.basename(local.stem) not in _INSTALLED)):
            return True
        return any(name in defined or self.child(local, name) for name in wanted)


_ANYTHING = frozenset("*")


def _defined_names(module: Module) -> frozenset[str]:
    """Not what `utils/slack.py` takes from the library `slack`: that would make it look like that library."""
    namesakes = [
        found for found in module.nodes(ast.ImportFrom) if found.module == module.path.stem and not found.level
    ]
    borrowed = {alias.asname or alias.name for statement in namesakes for alias in statement.names}
    return frozenset(module.scope.symbols.keys() - borrowed) | (_ANYTHING if module.star_imports else frozenset())


def _names_taken(alias: ast.alias) -> frozenset[str]:
    """What `import a` goes on to read as `a.name`. A dotted import is evidence enough by itself."""
    if "." in alias.name:
        return _ANYTHING
    symbol = symbol_of(alias)
    outer = map(parent, symbol.uses if symbol else ())
    return frozenset(node.attr for node in outer if isinstance(node, ast.Attribute))


def module_name(statement: ast.ImportFrom) -> str:
    """As written: with leading dots if it is relative."""
    return "." * statement.level + (statement.module or "")
