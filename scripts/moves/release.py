"""What can be imported from one release of Airflow and its providers."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dagfix.catalog.modules import Module, flattened
from dagfix.catalog.moves import Argument, provider_package
from moves.deprecations import (
    Wrapping,
    constructor_of,
    deprecated_arguments,
    deprecation_of,
    parameters_of,
    warning_in,
    wrapping_of,
)

_NOT_FOR_USERS = re.compile(r"\.(example_dags|migrations|\w*_vendor|api_fastapi|api_connexion|get_provider_info)\b")


@dataclass
class ClassOutline:
    bases: list[str]
    members: set[str]
    methods: set[str]
    """Those that do work: neither the constructor nor a property."""
    parameters: set[str]
    deprecated_arguments: dict[str, Argument]
    wrapping: Wrapping | None
    """Of a class that is deprecated."""


@dataclass
class Export:
    origins: list[str] = field(default_factory=list)
    """Where it is imported or served from, in order of preference. Empty for a definition."""
    deprecation: str | None = None
    """The message, which may be empty. None for a name that is not deprecated."""
    outline: ClassOutline | None = None
    is_served_unseen: bool = False
    """A hand-written `__getattr__` gives it, from a place that is not read here."""


class Release:
    def __init__(self, root: Path) -> None:
        self.modules: set[str] = set()
        self.exports: dict[str, Export] = {}
        self._stars: list[tuple[str, str, str | None]] = []
        for path in sorted(root.glob("airflow/**/*.py")):
            name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
            self.modules.add(name)
            if not _NOT_FOR_USERS.search(name):
                self._read(Module(name, path.read_bytes(), is_package=path.name == "__init__.py"))
        self._follow_stars()
        self.modules |= {dotted.rpartition(".")[0] for dotted in self.exports}
        self.providers = {provider_package(name) for name in self.modules}
        self.namesakes: defaultdict[str, list[str]] = defaultdict(list)
        for dotted, export in self.exports.items():
            if not export.origins and not export.is_served_unseen and export.deprecation is None:
                self.namesakes[dotted.rpartition(".")[2]].append(dotted)

    def covers(self, dotted: str) -> bool:
        """Whether a name that is missing here is really missing, and not of a provider that was not read."""
        return dotted.startswith("airflow.") and provider_package(dotted) in self.providers

    def definition(self, dotted: str, hops: int = 12) -> str | None:
        """The class, function, constant or module that a name leads to; None if importing it fails."""
        export = self.exports.get(dotted)
        if export is None or not hops:
            is_unread = dotted.rpartition(".")[2].startswith("_") or not self.covers(dotted)
            return dotted if dotted in self.modules or is_unread else None
        found = (self.definition(origin, hops - 1) for origin in export.origins if origin != dotted)
        return next(filter(None, found), None) if export.origins and dotted not in self.modules else dotted

    def lineage(self, dotted: str) -> Iterator[tuple[str, ClassOutline | None]]:
        """The class and its bases. One that is not Airflow's has no outline."""
        defined = self.definition(dotted) or dotted
        outline = self.exports[defined].outline if defined in self.exports else None
        yield defined, outline
        for base in outline.bases if outline else ():
            if self.definition(base) != defined:
                yield from self.lineage(base)

    def _read(self, module: Module) -> None:
        warning = warning_in(module.tree.body)
        live = list(flattened([each for top in module.tree.body for each in _at_run_time(top)]))
        found: dict[str, Export] = {}
        for statement in live:
            for name in _bound_by(statement):
                if isinstance(statement, ast.ClassDef | ast.FunctionDef) or not module.origins(name):
                    found[name] = _defined(module, statement, warning)
                elif name not in found:
                    found[name] = Export(module.origins(name), warning)
        for name, is_deprecated in module.served.items():
            if name.endswith("*"):
                self._stars.append((f"{module.name}.{name}"[:-2], module.origins(name)[0], ""))
            else:
                found.setdefault(name, Export(module.origins(name), "" if is_deprecated else warning))
        for name in _served_by_hand(live):
            found.setdefault(name, Export(deprecation="", is_served_unseen=True))
        self._stars += [(module.name, source, warning) for source in module.star_imports]
        for name, export in found.items():
            if not name.rpartition(".")[2].startswith("_"):
                self.exports.setdefault(f"{module.name}.{name}", export)

    def _follow_stars(self) -> None:
        for module, source, deprecation in self._stars * 2:  # twice, for a star that leads to a star
            for dotted in [dotted for dotted in self.exports if dotted.startswith(f"{source}.")]:
                if "." not in (name := dotted.removeprefix(f"{source}.")):
                    self.exports.setdefault(f"{module}.{name}", Export([dotted], deprecation))


def _at_run_time(statement: ast.stmt) -> list[ast.stmt]:
    is_for_checkers = isinstance(statement, ast.If) and re.search(
        "TYPE_CHECKING|STATICA_HACK", ast.unparse(statement.test)
    )
    return statement.orelse if isinstance(statement, ast.If) and is_for_checkers else [statement]


def _bound_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            return [name]
        case ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name for alias in aliases if alias.name != "*"]
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
    return []


def _served_by_hand(statements: list[ast.stmt]) -> Iterator[str]:
    """The names that a module's `__getattr__` compares its argument with."""
    constants = {name: each for each in statements if isinstance(each, ast.Assign) for name in _bound_by(each)}
    for function in statements:
        if isinstance(function, ast.FunctionDef) and function.name == "__getattr__":
            tests = (node for node in ast.walk(function) if isinstance(node, ast.Compare))
            for other in (test.comparators[0] for test in tests if ast.unparse(test.left) == "name"):
                listed = constants[other.id].value if isinstance(other, ast.Name) and other.id in constants else other
                items = getattr(listed, "elts", None) or getattr(listed, "keys", None) or [listed]
                yield from (item.value for item in items if isinstance(item, ast.Constant) and type(item.value) is str)


def _defined(module: Module, statement: ast.stmt, warning: str | None) -> Export:
    own = deprecation_of(statement)
    deprecation = warning if own is None else own
    if not isinstance(statement, ast.ClassDef):
        return Export(deprecation=deprecation)
    constructor = constructor_of(statement)
    functions = [each for each in flattened(statement.body) if isinstance(each, ast.FunctionDef)]
    stored = {
        node.attr
        for function in functions
        for node in ast.walk(function)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
    }
    bases = (base.value if isinstance(base, ast.Subscript) else base for base in statement.bases)
    outline = ClassOutline(
        bases=[module.qualify(base, statement) or ast.unparse(base) for base in bases],
        members=stored | {name for each in flattened(statement.body) for name in _bound_by(each)},
        methods={each.name for each in functions if "property" not in "".join(map(ast.unparse, each.decorator_list))}
        - {"__init__"},
        parameters=set(parameters_of(constructor)) if constructor else _attrs_fields(statement),
        deprecated_arguments=dict(deprecated_arguments(constructor)) if constructor else {},
        wrapping=None if deprecation is None else wrapping_of(statement),
    )
    return Export(deprecation=deprecation, outline=outline)


def _attrs_fields(definition: ast.ClassDef) -> set[str]:
    fields = (each for each in definition.body if isinstance(each, ast.AnnAssign))
    return {name.lstrip("_") for each in fields for name in _bound_by(each) if "init=False" not in ast.unparse(each)}
