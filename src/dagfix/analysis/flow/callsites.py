"""Who may call a function or method, and what a call may reach. Methods are matched within a family, else by name."""

from __future__ import annotations

import ast
from functools import cache, cached_property
from typing import TYPE_CHECKING

from dagfix.analysis.airflow.api import decorator_name
from dagfix.analysis.flow.calls import bind, defined_function
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import call_of, class_around, last_name, module_of, parent, scope_of, symbol_of

if TYPE_CHECKING:
    from dagfix.analysis.project import Project

_TRANSPARENT = frozenset(
    {"staticmethod", "classmethod", "cache", "lru_cache", "property", "cached_property", "apply_defaults"}
)
_DECORATED_CALLS = frozenset({"override", "partial", "expand", "expand_kwargs"})


class CallSites:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self.calls = cache(self._calls)
        self.targets = cache(self._targets)
        self.lineage = cache(self._lineage)
        self.with_heirs = cache(self._with_heirs)
        self.family = cache(self._family)
        self.attributes = cache(self._attributes_named)

    def every_call(self, function: Function) -> list[ast.Call] | None:
        """With those of tests; None too if it may be reached by name, or from a file that cannot be read."""
        symbol = symbol_of(function)
        return None if symbol and self._project.exposure.of(symbol) else _as_calls(self.uses(function))

    def _calls(self, function: Function) -> list[ast.Call] | None:
        """None if nothing calls it, or if it is also handed on as a value. Tests count only if nothing else does."""
        uses = self.uses(function)
        parsed = self._project.workspace.parsed_by_airflow
        real = [
            use for use in uses if (path := module_of(use).path) in parsed or not self._project.layout.is_test(path)
        ]
        return _as_calls(real or uses)

    def _targets(self, call: ast.Call) -> list[Function]:
        """The project's functions that a call may run; for a class, its `__init__`."""
        callee = call.func
        if function := defined_function(self._names, callee):
            return [function]
        if definition := self._project.classes.definition(callee):
            return self.constructor(definition)
        if not isinstance(callee, ast.Attribute) or self._names.origins(callee):
            return []
        if _is_super(callee.value) and (owner := _class_holding(call)):
            return [found for base in self.lineage(owner)[1:] for found in self.defined_in(base, callee.attr)][:1]
        return self.methods(callee.value, callee.attr)

    def methods(self, instance: ast.expr, name: str) -> list[Function]:
        return [found for owner in self.owners(instance) for found in self.defined_in(owner, name)]

    @staticmethod
    def defined_in(owner: ast.ClassDef, name: str) -> list[Function]:
        return [member for member in owner.body if isinstance(member, Function) and member.name == name]

    @cached_property
    def method_names(self) -> frozenset[str]:
        return frozenset(
            member.name for owner in self._classes for member in owner.body if isinstance(member, Function)
        )

    def arguments(self, function: Function, call: ast.Call) -> dict[str, ast.expr]:
        """As `calls.bind`, for methods too."""
        is_static = any(last_name(decorator) == "staticmethod" for decorator in function.decorator_list)
        is_explicit = bool(call.args) and self_class(call.args[0]) and last_name(call.func) == "__init__"
        if class_around(function) and not is_static and not is_explicit:
            call = ast.Call(call.func, [call.func, *call.args], call.keywords)
        return bind(function, call)

    def is_plain(self, function: Function) -> bool:
        """No decorator changes what it is given or what it returns."""
        return all(
            last_name(decorator.func if isinstance(decorator, ast.Call) else decorator) in _TRANSPARENT
            or decorator_name(self._names, decorator) == "task_group"
            for decorator in function.decorator_list
        )

    def owners(self, instance: ast.expr) -> list[ast.ClassDef]:
        """The classes in which the attributes of `self`, `Class`, `Class(...)` or a name for that may be defined."""
        if owner := self_class(instance):
            return self.family(owner)
        symbol = self._names.definition(instance)
        statement = parent(symbol.bindings[0]) if symbol and len(symbol.bindings) == 1 else None
        made = statement.value if isinstance(statement, ast.Assign) else instance
        definition = self._project.classes.definition(made.func if isinstance(made, ast.Call) else made)
        return self.lineage(definition) if definition else []

    def _with_heirs(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        """The class, and those that extend it."""
        return [other for other in self._classes if owner in self.lineage(other)]

    def _family(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        """The class, those that extend it, and the ancestors of them all."""
        return list(dict.fromkeys(base for other in self.with_heirs(owner) for base in self.lineage(other)))

    def _lineage(self, definition: ast.ClassDef) -> list[ast.ClassDef]:
        """The class, and those of its ancestors that are the project's."""
        found = [definition]
        for known in found:
            bases = map(self._project.classes.definition, known.bases)
            found += [base for base in bases if base and base not in found]
        return found

    def constructor(self, definition: ast.ClassDef) -> list[Function]:
        return [found for owner in self.lineage(definition) for found in self.defined_in(owner, "__init__")][:1]

    def base_calls(self, definition: ast.ClassDef) -> list[list[ast.Call]]:
        """For each constructor in the lineage, its calls of `__init__`."""
        return [
            [
                call
                for call in ast.walk(constructor)
                if isinstance(call, ast.Call) and last_name(call.func) == "__init__"
            ]
            for owner in self.lineage(definition)
            for constructor in self.defined_in(owner, "__init__")
        ]

    def _attributes_named(self, name: str) -> list[ast.Attribute]:
        """Every `x.name` in the project, read or written."""
        modules = (module for module in self._project.modules.values() if name in module.text)
        return [node for module in modules for node in module.attributes.get(name, ())]

    def uses(self, function: Function) -> list[ast.expr]:
        if not class_around(function):
            symbol = symbol_of(function)
            return self._names.references(symbol) if symbol else []
        uses: list[ast.expr] = []
        for node in self.attributes(function.name):
            call = call_of(node)
            targets = self.targets(call) if call else []
            is_open = not targets and function.name != "__init__" and not self._names.origins(node)
            uses += [node] if function in targets or is_open else []
        if function.name == "__init__":
            heirs = [symbol_of(other) for other in self._classes if self.constructor(other) == [function]]
            uses += [use for heir in heirs if heir for use in self._names.references(heir) if call_of(use)]
        return uses

    @cached_property
    def _classes(self) -> list[ast.ClassDef]:
        return [definition for module in self._project.modules.values() for definition in module.nodes(ast.ClassDef)]


def _as_calls(uses: list[ast.expr]) -> list[ast.Call] | None:
    named = [use for use in uses if last_name(parent(use) or use) not in ("__name__", "__doc__")]
    calls = [final_call(alias) for use in named for alias in _aliases(use)]
    return [call for call in calls if call] if calls and None not in calls else None


def _aliases(function: ast.expr) -> list[ast.expr]:
    """The uses of `g` after `g = f.override(...)`, or else the use itself."""
    member = parent(function)
    call = call_of(member) if member and last_name(member) == "override" else None
    statement = parent(call) if call else None
    symbol = symbol_of(statement.targets[0]) if isinstance(statement, ast.Assign) else None
    return [*symbol.uses] if symbol and symbol.uses and len(symbol.bindings) == 1 else [function]


def final_call(function: ast.AST) -> ast.Call | None:
    """The call in `f(...)`, and the last one in `f.override(...)(...)` or `f.partial(...).expand(...)`."""
    outer = parent(function)
    if isinstance(outer, ast.Attribute) and outer.attr in _DECORATED_CALLS and (call := call_of(outer)):
        return call if outer.attr.startswith("expand") else final_call(call)
    return call_of(function)


def self_class(node: ast.AST) -> ast.ClassDef | None:
    """The class of which a name or parameter is the `self`."""
    symbol = symbol_of(node)
    method = symbol.scope.node if symbol and symbol.name in ("self", "cls") else None
    return class_around(method) if isinstance(method, Function) else None


def _class_holding(node: ast.AST) -> ast.ClassDef | None:
    method = scope_of(node).unit.node
    return class_around(method) if isinstance(method, Function) else None


def _is_super(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) == "super"
