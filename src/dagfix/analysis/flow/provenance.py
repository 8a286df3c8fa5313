"""Where a value may have come from, and where an object may go: through names, parameters, returns and attributes."""

import ast
import sys
from collections.abc import Iterator
from functools import cache

from dagfix.analysis.flow.calls import call_given, defaults, parameters
from dagfix.analysis.flow.callsites import CallSites, self_class
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import (
    ancestors,
    call_of,
    function_around,
    inner_scope,
    is_inside,
    last_name,
    module_of,
    parent,
    scope_of,
    statement_of,
    string_value,
    symbol_of,
)

NONE = ast.Constant(None)
"""What a function gives by returning nothing. It is in no file."""


class Provenance:
    def __init__(self, project: Project) -> None:
        self._names = project.names
        self.sites = CallSites(project)
        self.holders = cache(self._holders)

    def sources(self, node: ast.AST) -> list[ast.AST] | None:
        """One step back; None where the trail ends. A parameter ends it: `Mappings.values` goes on to the callers."""
        match node:
            case ast.IfExp(body=body, orelse=orelse):
                return [body, orelse]
            case ast.BoolOp(values=options):
                return list(options)
            case ast.NamedExpr(value=value):
                return [value]
            case ast.Call():
                return self._returned(self.sites.targets(node))
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                return _stored(node)
            case ast.Name() | ast.Attribute() if symbol := self._names.definition(node):
                return self._bindings(symbol, node)
            case ast.Name() if (symbol := symbol_of(node)) and len(symbol.bindings) > 1:
                reaching = _reaching(symbol, node)  # an import that the file binds again, as in `DAG = DAG(...)`
                return reaching if len(reaching) < len(symbol.bindings) else None
            case ast.Attribute():
                return self._of_attribute(node)
        return None

    def imported(self, node: ast.expr) -> ast.AST:
        """The import that a name still is, though the file binds it again later; otherwise the node itself."""
        sources = self.sources(node) if isinstance(node, ast.Name) else None
        return sources[0] if sources and len(sources) == 1 and isinstance(sources[0], ast.alias) else node

    def _holders(self, made: ast.AST) -> list[ast.AST]:
        """Every expression that may be the object that an expression makes, or a `**` parameter is."""
        found = {made: None}
        pending = [made]
        for node in pending:
            new = [holder for holder in dict.fromkeys(self._onward(node)) if holder not in found]
            found.update(dict.fromkeys(new))
            pending += new
        return pending

    def is_well_known(self, node: ast.expr) -> bool:
        """Of Python or Airflow."""
        package, dot, _ = (self._names.qualified(node) or "").partition(".")
        return bool(package) and (not dot or package == "airflow" or package in sys.stdlib_module_names)

    def is_foreign(self, node: ast.expr) -> bool:
        """Of another library, which may do anything."""
        return bool(self._names.qualified(node)) and not self.is_well_known(node) and not self._names.definition(node)

    def _bindings(self, symbol: Symbol, use: ast.expr) -> list[ast.AST]:
        bindings = _reaching(symbol, use) if len(symbol.bindings) > 1 else symbol.bindings
        is_global = symbol.scope.outer is None
        takers = self._names.takers(symbol) if is_global else []
        return [*bindings, *(node for node in takers if isinstance(getattr(node, "ctx", None), ast.Store))]

    def _returned(self, functions: list[Function]) -> list[ast.AST] | None:
        found: list[ast.AST] = []
        for function in functions:
            module, scope = module_of(function), inner_scope(function)
            yields = any(scope_of(node) is scope for kind in (ast.Yield, ast.YieldFrom) for node in module.nodes(kind))
            if function.name == "__init__" or yields or not self.sites.is_plain(function):
                return None
            found += [node.value or NONE for node in module.nodes(ast.Return) if scope_of(node) is scope]
        return found or None

    def _of_attribute(self, node: ast.Attribute) -> list[ast.AST] | None:
        owners = self.sites.owners(node.value)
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
        for store in self.sites.attributes(node.attr) if owners else ():
            if isinstance(store.ctx, ast.Store) and self_class(store.value) in (None, *owners):
                found.append(store)
        return found or None

    def _onward(self, node: ast.AST) -> Iterator[ast.AST]:
        outer = parent(node)
        if isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store):
            yield from self._reads(node)
        elif isinstance(outer, ast.IfExp | ast.BoolOp):
            yield outer
        elif isinstance(outer, ast.Assign):
            yield from outer.targets
        elif isinstance(outer, ast.AnnAssign | ast.NamedExpr):
            yield outer.target
        elif isinstance(outer, ast.withitem) and outer.optional_vars:
            yield outer.optional_vars
        elif isinstance(outer, ast.Return) and (function := function_around(outer)):
            yield from self.sites.calls(function) or ()
        elif isinstance(outer, ast.List | ast.Tuple) or (isinstance(outer, ast.Dict) and _is_entry(outer, node)):
            yield from (part for holder in self.holders(outer) for part in _taken_from(holder, outer, node))
        elif call := call_given(node):
            for function in self.sites.targets(call):
                given = self.sites.arguments(function, call)
                yield from (parameter for parameter in parameters(function) if given.get(parameter.arg) is node)
        elif isinstance(outer, ast.arguments) and isinstance(owner := parent(outer), Function):
            yield from (named for named in parameters(owner) if defaults(owner).get(named.arg) is node)

    def _reads(self, target: ast.AST) -> Iterator[ast.AST]:
        symbol = symbol_of(target)
        if symbol:
            yield from (binding for binding in symbol.bindings if isinstance(parent(binding), ast.AugAssign))
            uses = self._names.references(symbol) if symbol.scope.outer is None else symbol.uses
            yield from (use for use in uses if len(symbol.bindings) == 1 or target in _reaching(symbol, use))
        if isinstance(target, ast.Attribute) or (symbol and isinstance(symbol.scope.node, ast.ClassDef)):
            reads = (node for node in self.sites.attributes(last_name(target)) if isinstance(node.ctx, ast.Load))
            yield from (read for read in reads if target in (self.sources(read) or [target]))


def _stored(target: ast.expr) -> list[ast.AST] | None:
    match parent(target):
        case ast.Assign(value=value) | ast.NamedExpr(value=value) | ast.withitem(context_expr=value):
            return [value]
        case ast.AnnAssign(value=optional):
            return [optional] if optional else []
    return None


def _is_entry(display: ast.Dict, node: ast.AST) -> bool:
    return any(key and value is node for key, value in zip(display.keys, display.values, strict=True))


def _taken_from(holder: ast.AST, display: ast.expr, item: ast.AST) -> Iterator[ast.AST]:
    """Where an item may come out of a list or dict again."""
    outer = parent(holder)
    if isinstance(outer, ast.Subscript) and outer.value is holder and isinstance(outer.ctx, ast.Load):
        pairs = zip(display.keys, display.values, strict=True) if isinstance(display, ast.Dict) else ()
        key = next((string_value(key) for key, value in pairs if value is item), None)
        if key is None or string_value(outer.slice) in (key, None):
            yield outer
    elif isinstance(outer, ast.Attribute) and (call := call_of(outer)):
        yield from [call] if outer.attr in ("get", "pop") else _taken_from(call, display, item)
    elif isinstance(outer, ast.For | ast.comprehension):
        yield from (name for name in ast.walk(outer.target) if isinstance(name, ast.Name))


def _reaching(symbol: Symbol, use: ast.expr) -> list[ast.AST]:
    """The bindings that may be the last before a use: none that a later, unconditional one replaces."""
    if any(scope_of(node).unit is not symbol.scope for node in (use, *symbol.bindings) if type(node) is not ast.arg):
        return symbol.bindings
    found: list[ast.AST] = []
    statement: ast.AST = statement_of(use)
    for outer in ancestors(statement):
        block = next((part for _, part in ast.iter_fields(outer) if type(part) is list and statement in part), [])
        for earlier in reversed(block[: block.index(statement)] if isinstance(statement, ast.stmt) else []):
            inside = [binding for binding in symbol.bindings if is_inside(binding, earlier)]
            found += inside
            if inside and isinstance(earlier, ast.Assign):
                return found
        if outer is symbol.scope.node:
            break
        if isinstance(outer, ast.With):
            if named := [item.optional_vars for item in outer.items if item.optional_vars in symbol.bindings]:
                return [*found, *filter(None, named)]
        elif not isinstance(outer, ast.If):
            found += [binding for binding in symbol.bindings if is_inside(binding, outer)]
        statement = outer
    return [*found, *(binding for binding in symbol.bindings if isinstance(binding, ast.arg))] or symbol.bindings
