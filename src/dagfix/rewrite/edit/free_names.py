"""Which names new code can use in a file, such that nothing shadows them and they shadow nothing."""

import ast
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from itertools import count

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import (
    block_of,
    guard_around,
    is_inside,
    module_of,
    parent,
    scope_of,
    statement_of,
    symbol_of,
)
from dagfix.rewrite.engine.change import Import


class FreeNames:
    """A fact of the project, so that the changes of one round do not pick the same name."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._reserved: dict[tuple[Hashable, str], Hashable] = {}
        self._star_neighbours: defaultdict[Module, list[Module]] = defaultdict(list)
        for module in project.modules.values():
            for source in project.names.star_sources(module) if module.star_imports else ():
                self._star_neighbours[source].append(module)
                self._star_neighbours[module].append(source)

    def is_free(self, name: str, module: Module) -> bool:
        return all(name not in other.names for other in (module, *self._star_neighbours[module]))

    def reserve(self, name: str, places: Iterable[Hashable], owner: Hashable) -> bool:
        """False if another owner has the name in one of the places."""
        keys = [(place, name) for place in places]
        if any(self._reserved.get(key, owner) != owner for key in keys):
            return False
        self._reserved.update(dict.fromkeys(keys, owner))
        return True

    def first_free(self, wish: str, module: Module, owner: Hashable) -> str:
        """The wish, with a number if need be. No other owner gets it."""
        wishes = (wish if number == 1 else f"{wish}_{number}" for number in count(1))
        return next(name for name in wishes if self.is_free(name, module) and self.reserve(name, [module], owner))

    def spelling(self, near: ast.AST, wanted: Import, also_from: Collection[str]) -> tuple[str, Import | None]:
        """The dotted name by which code at `near` reaches what is wanted, and the import that this still takes."""
        module, member = module_of(near), f".{wanted.name}" if wanted.name else ""
        homes = [wanted.module, *also_from]
        for alias in module.nodes(ast.alias):
            imported, symbol = _imported(alias), symbol_of(alias)
            if symbol and imported in (home + member for home in homes) and _reaches(alias, near):
                return alias.asname or alias.name, None
        for alias in module.nodes(ast.alias):
            if _imported(alias) == wanted.module and "." not in wanted.module and _reaches(alias, near):
                return (alias.asname or alias.name) + member, None
        for choice in [wanted] if "." in wanted.module else [wanted, Import(wanted.path, wanted.module)]:
            meaning = wanted.module + member if choice.name else choice.bound_name
            if self._means_only(choice.bound_name, meaning, module):
                return choice.name or wanted.module + member, choice
        stem = f"{wanted.module.lstrip('.').partition('.')[0]}_{wanted.name or 'module'}"
        other = next(name for name in (stem + "_" * length for length in count()) if self.is_free(name, module))
        return other, Import(wanted.path, wanted.module, wanted.name, other)

    def _means_only(self, name: str, dotted: str, module: Module) -> bool:
        """The name is free in the file, or all that binds it are imports of `dotted`."""
        for other in (module, *self._star_neighbours[module]):
            symbols = [scope.symbols[name] for scope in other.scopes.values() if name in scope.symbols]
            bindings = (binding for symbol in symbols for binding in symbol.bindings)
            if any(dotted not in (self._project.names.qualified(one), _imported(one)) for one in bindings):
                return False
        return name not in module.free_names and self.reserve(name, [module], dotted)


def _imported(alias: ast.AST) -> str:
    if not isinstance(alias, ast.alias):
        return ""
    statement = parent(alias)
    if isinstance(statement, ast.ImportFrom):
        return f"{'.' * statement.level}{statement.module or ''}.{alias.name}"
    return alias.name


def _reaches(alias: ast.alias, near: ast.AST) -> bool:
    """The import has surely run when `near` does, and nothing else binds its name."""
    symbol, statement = symbol_of(alias), statement_of(alias)
    if not symbol or scope_of(near).lookup(symbol.name) is not symbol or guard_around(alias):
        return False
    if not all(isinstance(binding, ast.alias) for binding in symbol.bindings):
        return False
    outer = parent(statement)
    block = block_of(outer if isinstance(outer, ast.Try) and len(symbol.bindings) > 1 else statement)
    later = [other for other in block if other.lineno > statement.lineno]
    return any(is_inside(near, other) for other in later)
