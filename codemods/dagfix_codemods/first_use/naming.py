"""Names for what a deferral writes, such that nothing shadows them and they shadow nothing."""

import ast
import builtins
import keyword
import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable
from functools import cache
from itertools import count

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import inner_scope


class Naming:
    """One for each state of the project, so that the changes of one round do not pick the same name."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.is_only = cache(self._is_only)
        self._reserved: dict[tuple[Hashable, str], Hashable] = {}
        self._star_neighbours: defaultdict[Module, list[Module]] = defaultdict(list)
        for module in project.modules.values():
            for source in project.names.star_sources(module) if module.star_imports else ():
                self._star_neighbours[source].append(module)
                self._star_neighbours[module].append(source)

    def is_free(self, name: str, module: Module) -> bool:
        return all(name not in other.names for other in (module, *self._star_neighbours[module]))

    def _is_only(self, name: str, dotted: str, module: Module) -> bool:
        """The name is free in the file, or is a top-level import of `dotted` that nothing shadows."""
        for other in (module, *self._star_neighbours[module]):
            symbols = [scope.symbols[name] for scope in other.scopes.values() if name in scope.symbols]
            bindings = (binding for symbol in symbols for binding in symbol.bindings)
            if any(self._project.names.qualified(binding) != dotted for binding in bindings) or (
                other is module and name in other.free_names
            ):
                return False
        return True

    def getter(self, symbol: Symbol, modules: Iterable[Module]) -> str:
        """`get_bucket` for `BUCKET`, free in all of the modules."""
        private, stem = "_" * symbol.name.startswith("_"), _snake_case(symbol.name)
        places = list(dict.fromkeys(modules))
        verbs = ["get_", "load_", "cached_"]
        for number in count():
            name = private + (verbs[number] + stem if number < len(verbs) else f"get_{stem}_{number}")
            if all(self.is_free(name, module) for module in places) and self._reserve(name, places, symbol):
                return name
        raise AssertionError

    def local(self, symbol: Symbol, home: Function, arriving: Container[str]) -> str:
        """Capitals are lowered, as a local is written, if that is free in the function and in what moves there."""
        name = _snake_case(symbol.name) if symbol.name.isupper() else symbol.name
        module, scope = symbol.module, inner_scope(home)
        inner = [module.scopes[node] for node in ast.walk(home) if node in module.scopes]
        is_taken = scope.lookup(name) or name in module.free_names or any(name in found.symbols for found in inner)
        is_taken = is_taken or name in arriving
        is_legal = name.isidentifier() and not keyword.iskeyword(name) and not hasattr(builtins, name)
        return name if is_legal and not is_taken and self._reserve(name, [home], symbol) else symbol.name

    def _reserve(self, name: str, places: Iterable[Hashable], owner: Symbol) -> bool:
        keys = [(place, name) for place in places]
        if any(self._reserved.get(key, owner) is not owner for key in keys):
            return False
        self._reserved.update(dict.fromkeys(keys, owner))
        return True


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()
