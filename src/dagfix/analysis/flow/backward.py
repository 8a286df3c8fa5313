"""The flow graph's edges, backward: where a value may have come from."""

from __future__ import annotations

import ast
import sys
from functools import cache
from typing import TYPE_CHECKING

from dagfix.analysis.flow.calls import defaults, parameters
from dagfix.analysis.flow.callsites import CallSites, self_class
from dagfix.analysis.flow.holders import Calls
from dagfix.analysis.flow.objects import has_decorator
from dagfix.analysis.python.reaching import reaching
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import (
    class_around,
    function_around,
    has_unpacking,
    inner_scope,
    last_name,
    module_of,
    parent,
    scope_of,
    symbol_of,
)

if TYPE_CHECKING:
    from dagfix.analysis.project import Project

NONE = ast.Constant(None)
"""What a function gives by returning nothing. It is in no file."""


class Backward:
    def __init__(self, project: Project, sites: CallSites) -> None:
        self._project = project
        self._names = project.names
        self._sites = sites
        self._stores = cache(self._stores_in_other_files)
        self.sources = cache(self._sources)
        self.targets = cache(self._targets)

    def origins(self, node: ast.AST, calls: Calls = ()) -> list[tuple[ast.AST, Calls]]:
        """Where the object may have been made, or where its trail is lost. A class stands for any `self` of its own."""
        found, pending, seen = [], [(node, calls)], {(node, calls)}
        for current in pending:
            earlier = self._earlier(*current)
            found += [current] if earlier is None else []
            pending += [step for step in dict.fromkeys(earlier or ()) if step not in seen]
            seen.update(earlier or ())
        return found

    def class_made(self, node: ast.AST) -> ast.ClassDef | None:
        """The project's class that the node calls."""
        return self._project.classes.definition(node.func) if isinstance(node, ast.Call) else None

    def _targets(self, call: ast.Call) -> list[Function]:
        """As `CallSites.targets`, and the methods of an object that came as an argument or a result."""
        callee = call.func
        if (found := self._sites.targets(call)) or not isinstance(callee, ast.Attribute) or self._names.origins(callee):
            return found
        if callee.attr not in self._project.fact(_method_names):
            return []
        made = [origin for origin, _ in self.origins(callee.value) if not isinstance(origin, ast.Constant)]
        methods = [self._sites.methods(origin, callee.attr) if self.class_made(origin) else [] for origin in made]  # type: ignore[arg-type]
        return list(dict.fromkeys(method for each in methods for method in each)) if all(methods) else []

    def _earlier(self, node: ast.AST, calls: Calls) -> list[tuple[ast.AST, Calls]] | None:
        if isinstance(node, ast.arg):
            return self._passed(node, calls)
        if isinstance(node, ast.Name) and isinstance(parent(node), ast.AugAssign) and (symbol := symbol_of(node)):
            return [(binding, calls) for binding in reaching(symbol, node)]
        if isinstance(node, ast.Attribute) and getattr(parent(node), "target", None) is node:
            sources = self._of_attribute(node) if isinstance(parent(node), ast.AugAssign) else self.sources(node)
        else:
            sources = None if node is NONE else self.sources(node)
        # An attribute may have been set by any call.
        return None if sources is None else [(one, () if isinstance(node, ast.Attribute) else calls) for one in sources]

    def _passed(self, parameter: ast.arg, calls: Calls) -> list[tuple[ast.AST, Calls]] | None:
        symbol = symbol_of(parameter)
        function = symbol.scope.node if symbol else None
        if not isinstance(function, Function) or parameter not in parameters(function):
            return None
        entry = calls[-1][1] if calls and calls[-1][0] is function else None
        owner = class_around(function)
        if owner and parameter is parameters(function)[0] and not has_decorator(function, "staticmethod"):
            return self._receiver(owner, entry, calls[:-1])
        callers = [entry] if isinstance(entry, ast.Call) else self._sites.every_call(function)
        found: list[tuple[ast.AST, Calls]] = []
        for call in callers or () if self._sites.is_plain(function) else ():
            default = None if has_unpacking(call) else defaults(function).get(parameter.arg)
            if (given := self._sites.arguments(function, call).get(parameter.arg, default)) is None:
                return None
            found.append((given, calls[:-1] if entry else ()))
        return found or None

    def _receiver(self, owner: ast.ClassDef, entry: ast.expr | None, calls: Calls) -> list[tuple[ast.AST, Calls]]:
        if entry and self.class_made(entry):
            return [(entry, calls)]
        match entry:
            case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id="super")))):
                if (caller := function_around(entry)) and parameters(caller):
                    return [(parameters(caller)[0], calls)]
        return [(owner, ())]

    def _sources(self, node: ast.AST) -> list[ast.AST] | None:
        """One step back; None where the trail ends. A parameter ends it: `Mappings.values` goes on to the callers."""
        match node:
            case ast.IfExp(body=body, orelse=orelse):
                return [body, orelse]
            case ast.BoolOp(values=options):
                return list(options)
            case ast.NamedExpr(value=value):
                return [value]
            case ast.Call():
                return self._returned(self._sites.targets(node))
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                return _stored(node)
            case ast.Name() | ast.Attribute() if symbol := self._names.definition(node):
                return self._bindings(symbol, node)
            case ast.Name() if (symbol := symbol_of(node)) and len(symbol.bindings) > 1:
                last = reaching(symbol, node)  # an import that the file binds again, as in `DAG = DAG(...)`
                return last if len(last) < len(symbol.bindings) else None
            case ast.Attribute():
                return self._of_attribute(node)
        return None

    def imported(self, node: ast.expr) -> ast.AST:
        """The import that a name still is, though the file binds it again later; otherwise the node itself."""
        sources = self.sources(node) if isinstance(node, ast.Name) else None
        return sources[0] if sources and len(sources) == 1 and isinstance(sources[0], ast.alias) else node

    def is_well_known(self, node: ast.expr) -> bool:
        """Of Python or Airflow."""
        package, dot, _ = (self._names.qualified(node) or "").partition(".")
        return bool(package) and (not dot or package == "airflow" or package in sys.stdlib_module_names)

    def is_foreign(self, node: ast.expr) -> bool:
        """Of another library, which may do anything."""
        return bool(self._names.qualified(node)) and not self.is_well_known(node) and not self._names.definition(node)

    def _bindings(self, symbol: Symbol, use: ast.expr) -> list[ast.AST]:
        return [*reaching(symbol, use), *(self._stores(symbol) if symbol.scope.outer is None else ())]

    def _stores_in_other_files(self, symbol: Symbol) -> list[ast.AST]:
        return [node for node in self._names.takers(symbol) if isinstance(getattr(node, "ctx", None), ast.Store)]

    def _returned(self, functions: list[Function]) -> list[ast.AST] | None:
        found: list[ast.AST] = []
        for function in functions:
            module, scope = module_of(function), inner_scope(function)
            yields = any(scope_of(node) is scope for kind in (ast.Yield, ast.YieldFrom) for node in module.nodes(kind))
            if function.name == "__init__" or yields or not self._sites.is_plain(function):
                return None
            found += [node.value or NONE for node in module.nodes(ast.Return) if scope_of(node) is scope]
        return found or None

    def _of_attribute(self, node: ast.Attribute) -> list[ast.AST] | None:
        owners = self._sites.owners(node.value)
        found: list[ast.AST] = []
        for owner in owners:
            symbol = inner_scope(owner).symbols.get(node.attr)
            for binding in symbol.bindings if symbol else ():
                if isinstance(binding, Function):
                    is_property = any(last_name(part).endswith("property") for part in binding.decorator_list)
                    found += (is_property and self._returned([binding])) or [binding]
                elif isinstance(parent(binding), ast.AnnAssign) and (owner.decorator_list or owner.bases):
                    return None  # a field of a dataclass or a model, which its constructor sets
                else:
                    found.append(binding)
        for store in self._sites.attributes(node.attr) if owners else ():
            if isinstance(store.ctx, ast.Store) and self_class(store.value) in (None, *owners):
                found.append(store)
        return found or None


def _method_names(project: Project) -> set[str]:
    return {one.name for module in project.modules.values() for one in module.functions if class_around(one)}


def _stored(target: ast.expr) -> list[ast.AST] | None:
    match parent(target):
        case ast.Assign(value=value) | ast.NamedExpr(value=value) | ast.withitem(context_expr=value):
            return [value]
        case ast.AnnAssign(value=optional):
            return [optional] if optional else []
    return None
