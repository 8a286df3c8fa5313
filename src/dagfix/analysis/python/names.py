"""Where a name comes from and who uses it, across files."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from dagfix.analysis.python.locator import Local, Locator, module_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import (
    blocks_around,
    module_of,
    parent,
    scope_of,
    statement_of,
    string_value,
    symbol_of,
)

Origin = str | Local | Symbol
"""A dotted name outside the project, a module of the project, or a name that the project defines."""


class Names:
    def __init__(self, modules: Mapping[Path, Module], locator: Locator) -> None:
        self._modules = modules
        self.locator = locator
        self._symbol_origins: dict[Symbol, tuple[Origin, ...]] = {}

    def qualified(self, node: ast.AST) -> str | None:
        """`airflow.models.Variable.get` for `V.get`, through aliases and re-exports. Builtins have no prefix.

        Of a name that `try` and `except` import from two places, the first.
        """
        origins = self.origins(node)
        if not origins or not isinstance(origins[0], str):
            return None
        is_sure = len(origins) == 1 or all(isinstance(origin, str) for origin in origins) or _precedes_rebinding(node)
        return origins[0] if is_sure else None

    def definition(self, node: ast.AST) -> Symbol | None:
        """The project's own function, class, variable or parameter that a name or `module.name` surely is."""
        origins = self.origins(node)
        return origins[0] if len(origins) == 1 and isinstance(origins[0], Symbol) else None

    def origins(self, node: ast.AST) -> tuple[Origin, ...]:
        """All that a name, a dotted name or an import's alias may be."""
        if isinstance(node, ast.Name):
            if symbol := symbol_of(node) or self.from_star(module_of(node), node.id):
                return self._symbol_origins.get(symbol) or self._follow(symbol)
            return (node.id,) if hasattr(builtins, node.id) else _from_airflow_star(node)
        if isinstance(node, ast.Attribute):
            found: tuple[Origin, ...] = ()
            for owner in self.origins(node.value):
                found += self._attribute(owner, node.attr)
            return found if len(found) < 2 else tuple(dict.fromkeys(found))
        if isinstance(node, ast.alias):
            return tuple(origin for source in self._imported(node) for origin in self._follow(source))
        return ()

    def references(self, symbol: Symbol) -> list[ast.expr]:
        """Every read in the project: `name` or `module.name`, through any chain of imports."""
        if symbol not in self._takers:
            return list(symbol.uses)
        found: list[ast.expr] = []
        for alias_or_self in self.aliases(symbol):
            found += alias_or_self.uses
            found += [taker for taker in self.takers(alias_or_self) if isinstance(taker, ast.expr)]
        return found

    def aliases(self, symbol: Symbol) -> list[Symbol]:
        """The symbol itself, and each that an import binds to it."""
        found, seen = [symbol], {symbol}
        for known in found:
            for taker in self.takers(known):
                if isinstance(taker, ast.alias) and (bound := symbol_of(taker)) and bound not in seen:
                    seen.add(bound)
                    found.append(bound)
        return found

    def takers(self, owner: Symbol | Local) -> list[ast.AST]:
        """What names it directly from another file: an alias, a `module.name`, or a name that a star brings.

        Of a module: the expressions that use it as an object, not only to reach one of its names.
        """
        return self._takers.get(owner.stem if isinstance(owner, Local) else owner, [])

    def located(self, alias: ast.alias) -> tuple[Local, ...]:
        """The module after `import` or `from`, if it is the project's."""
        return module_of(alias).fact(self.locator.imports_of).get(alias, ())

    def module(self, local: Local) -> Module | None:
        return self._modules.get(local.file) if local.file else None

    def star_sources(self, module: Module) -> list[Module]:
        """The project's modules whose names a star brings here, directly or through another star."""
        found = [module]
        for known in found:
            for statement in known.star_imports:
                sources = map(self.module, self.located(statement.names[0]))
                found += [source for source in sources if source and source not in found]
        return found[1:]

    def from_star(self, module: Module, name: str) -> Symbol | None:
        if not module.star_imports:
            return None
        offering = [source for source in self.star_sources(module) if name in source.scope.symbols]
        return next((source.scope.symbols[name] for source in offering if _star_gives(source, name)), None)

    def _follow(self, origin: Origin) -> tuple[Origin, ...]:
        if not isinstance(origin, Symbol):
            return (origin,)
        if origin not in self._symbol_origins:
            self._symbol_origins[origin] = ()  # two modules may import a name from each other
            found: list[Origin] = []
            for binding in origin.bindings:
                found += self.origins(binding) if isinstance(binding, ast.alias) else [origin]
            self._symbol_origins[origin] = tuple(dict.fromkeys(found))
        return self._symbol_origins[origin]

    def _imported(self, alias: ast.alias) -> tuple[Origin, ...]:
        """What the import binds, without following a re-export."""
        statement, located = parent(alias), self.located(alias)
        if isinstance(statement, ast.ImportFrom):
            if not located:
                return (f"{module_name(statement)}.{alias.name}",)
            return tuple(member for local in located if (member := self._member(local, alias.name, alias)))
        if alias.asname or "." not in alias.name:
            return located or (alias.name,)
        outermost = tuple(package for local in located for package in [*self.locator.packages_above(local)][-1:])
        return outermost or (alias.name.partition(".")[0],)

    def _member(self, local: Local, name: str, asking: ast.alias | None = None) -> Symbol | Local | None:
        module = self.module(local)
        symbol = module and (module.scope.symbols.get(name) or self.from_star(module, name))
        # In a package's __init__, `from . import x` binds x to the submodule.
        return symbol if symbol and asking not in symbol.bindings else self.locator.child(local, name)

    def _attribute(self, owner: Origin, name: str) -> tuple[Origin, ...]:
        if isinstance(owner, str):
            return (f"{owner}.{name}",)
        member = self._member(owner, name) if isinstance(owner, Local) else None
        return self._follow(member) if member else ()

    @cached_property
    def _takers(self) -> dict[Symbol | str, list[ast.AST]]:
        takers: defaultdict[Symbol | str, list[ast.AST]] = defaultdict(list)
        for module in self._modules.values():
            for taken, taker in self._taken_by(module):
                takers[taken.stem if isinstance(taken, Local) else taken].append(taker)
        return takers

    def _taken_by(self, module: Module) -> Iterator[tuple[Symbol | Local, ast.AST]]:
        bound: dict[Symbol, None] = {}
        for alias in module.fact(self.locator.imports_of):
            if symbol := symbol_of(alias):
                bound[symbol] = None
                yield from ((source, alias) for source in self._imported(alias) if isinstance(source, Symbol))
        for symbol in bound:
            yield from self._taken_through(symbol, symbol.uses)
        for name, uses in module.free_names.items() if module.star_imports else ():
            if source := self.from_star(module, name):
                yield from ((source, use) for use in uses)
                yield from self._taken_through(source, uses)

    def _taken_through(self, symbol: Symbol, uses: list[ast.Name]) -> Iterator[tuple[Symbol | Local, ast.AST]]:
        pending: list[tuple[Local, ast.expr]] = [
            (origin, use) for origin in self._follow(symbol) if isinstance(origin, Local) for use in uses
        ]
        for local, node in pending:
            outer = parent(node)
            if not isinstance(outer, ast.Attribute) or outer.attr == "__dict__":
                yield local, node
            elif member := self._member(local, outer.attr):
                if isinstance(member, Symbol):
                    yield member, outer
                pending += [(origin, outer) for origin in self._follow(member) if isinstance(origin, Local)]


def _from_airflow_star(name: ast.Name) -> tuple[str, ...]:
    is_model = name.id in ("Variable", "Connection", "DAG")
    stars = module_of(name).star_imports if is_model else ()
    return (f"airflow.models.{name.id}",) if any(module_name(found) == "airflow.models" for found in stars) else ()


def _precedes_rebinding(node: ast.AST) -> bool:
    """The name is still its import: the second `DAG` in `DAG = DAG(...)`, or `@dag` above `dag = build()`."""
    symbol = symbol_of(node) if isinstance(node, ast.Name) else None
    if symbol is None or len(symbol.bindings) < 2 or any(isinstance(found, ast.alias) for found in symbol.bindings[1:]):
        return False
    if any(scope_of(found).unit is not symbol.scope for found in (node, *symbol.bindings)):
        return False
    if any(isinstance(block, ast.For | ast.While) for block in blocks_around(node)):
        return False
    statement, rebinding = statement_of(node), statement_of(symbol.bindings[1])
    return statement.lineno < rebinding.lineno or (statement is rebinding and isinstance(statement, ast.Assign))


def listed_in_all(module: Module) -> frozenset[str]:
    symbol = module.scope.symbols.get("__all__")
    statements = [parent(node) for node in (*symbol.bindings, *symbol.uses)] if symbol else []
    holders = [parent(node) if isinstance(node, ast.Attribute) else node for node in statements]
    found = (string_value(node) for holder in holders if holder for node in ast.walk(holder))
    return frozenset(name for name in found if name)


def _star_gives(module: Module, name: str) -> bool:
    return name in module.fact(listed_in_all) if "__all__" in module.scope.symbols else not name.startswith("_")
