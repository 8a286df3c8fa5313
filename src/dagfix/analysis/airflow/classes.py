"""What a class is: one of Airflow's, from the catalog, or the project's own, read the same way."""

import ast

from dagfix.analysis.flow.values import follow
from dagfix.analysis.python.names import Names, Origin
from dagfix.catalog import Catalog, ClassProfile, profile_of


class Classes:
    def __init__(self, names: Names, catalog: Catalog) -> None:
        self._names = names
        self._catalog = catalog
        self._by_origin: dict[tuple[Origin, ...], ClassProfile | None] = {(): None}
        self._profiles: dict[ast.ClassDef, ClassProfile | None] = {}

    def profile(self, node: ast.expr) -> ClassProfile | None:
        """Of the class that a name or dotted name refers to."""
        origins = self._names.origins(node)
        if origins not in self._by_origin:
            self._by_origin[origins] = None  # `class A(A)` extends an import of the same name
            self._by_origin[origins] = self._profile(node)
        return self._by_origin[origins]

    def _profile(self, node: ast.expr) -> ClassProfile | None:
        if definition := self.definition(node):
            return self.own_profile(definition)
        dotted = self._names.qualified(follow(self._names, node))
        return self._catalog.find(dotted) if dotted and dotted.rpartition(".")[2][:1].isupper() else None

    def definition(self, node: ast.expr) -> ast.ClassDef | None:
        """The project's `class` statement that a name surely is."""
        symbol = self._names.definition(follow(self._names, node))
        only = symbol.bindings[0] if symbol and len(symbol.bindings) == 1 else None
        return only if isinstance(only, ast.ClassDef) else None

    def own_profile(self, definition: ast.ClassDef) -> ClassProfile | None:
        if definition not in self._profiles:
            self._profiles[definition] = None
            bases = [self.profile(base) for base in definition.bases]
            self._profiles[definition] = profile_of(definition, bases, self._names.qualified)
        return self._profiles[definition]

    def operator_built(self, call: ast.Call) -> ClassProfile | None:
        """The operator of `Operator(...)`, `Operator.partial(...)` and `Operator.partial(...).expand(...)`."""
        callee = call.func
        if isinstance(callee, ast.Attribute) and callee.attr == "expand":
            partial = follow(self._names, callee.value)
            callee = partial.func if isinstance(partial, ast.Call) else callee
        if isinstance(callee, ast.Attribute) and callee.attr == "partial":
            callee = callee.value
        profile = self.profile(callee)
        return profile if profile and profile.is_operator else None
