"""Python's scoping rules: which binding each name refers to.

One walk gives every node its `parent` and `scope`, and every name its `symbol`. They are kept on the nodes, so that a
node alone is enough to ask about its surroundings (see `tree`).
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dagfix.analysis.python.module import Module

Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass(eq=False, slots=True)
class Symbol:
    """One name in one scope."""

    name: str
    scope: Scope
    bindings: list[ast.AST] = field(default_factory=list)
    """In source order: a stored or deleted Name, an alias, a def, a class, a parameter, a handler or a pattern."""
    uses: list[ast.Name] = field(default_factory=list)
    """Reads within the file. `Names.references` adds those of other files."""

    @property
    def module(self) -> Module:
        return self.scope.module

    def __repr__(self) -> str:
        return f"<{self.name} in {self.module.path.name}>"


@dataclass(eq=False, slots=True)
class Scope:
    node: ast.AST
    """A module, class, function, lambda or comprehension."""
    outer: Scope | None
    module: Module
    symbols: dict[str, Symbol] = field(default_factory=dict)
    declared: dict[str, ast.Global | ast.Nonlocal] = field(default_factory=dict)

    def lookup(self, name: str) -> Symbol | None:
        """What the name means here; None for a builtin, a star import or nothing at all."""
        scope: Scope | None = self
        while scope is not None:
            if scope is self or type(scope.node) is not ast.ClassDef:
                if name in scope.symbols:
                    return scope.symbols[name]
                if scope.declared and type(scope.declared.get(name)) is ast.Global:
                    return self.module.scope.symbols.get(name)
            scope = scope.outer
        return None

    @property
    def unit(self) -> Scope:
        """The module, function or lambda whose running runs this scope."""
        scope = self
        while scope.outer is not None and isinstance(scope.node, _INLINE_SCOPES):
            scope = scope.outer
        return scope


_INLINE_SCOPES = ast.ClassDef | Comprehension
_NO_NODES = frozenset({"ctx", "op", "ops", "id", "attr", "arg", "name", "asname", "module", "level", "kind"})
_CHILD_FIELDS: dict[type, tuple[str, ...]] = {ast.Constant: (), ast.Name: ()}


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


class ScopeBuilder:
    """Walks with its own stack, since a chain of a thousand `>>` is a thousand levels deep."""

    def __init__(self, top: Scope) -> None:
        self.nodes: defaultdict[type, list[Any]] = defaultdict(list)
        self.free_names: defaultdict[str, list[ast.Name]] = defaultdict(list)
        self.inner_scopes: dict[ast.AST, Scope] = {top.node: top}
        self._top = top
        self._stack: list[Any] = []
        self._bindings: list[tuple[Scope, str, Any]] = []

    def build(self) -> None:
        self._push([self._top.node], None, self._top)
        stack, nodes, bindings = self._stack, self.nodes, self._bindings
        while stack:
            node = stack.pop()
            kind = type(node)
            nodes[kind].append(node)
            if kind is ast.Name:
                if type(node.ctx) is not ast.Load:
                    bindings.append((self._storing_scope(node), node.id, node))
            elif kind in _HANDLERS:
                _HANDLERS[kind](self, node)
            elif kind is not ast.Constant:
                self._push_children(node)
        for found in nodes.values():
            found.reverse()
        self._bind_all()
        self._resolve_all()

    def _push_children(self, node: Any) -> None:
        kind = type(node)
        if kind not in _CHILD_FIELDS:
            _CHILD_FIELDS[kind] = tuple(name for name in node._fields if name not in _NO_NODES)
        scope, stack = node.scope, self._stack
        for name in _CHILD_FIELDS[kind]:
            value = getattr(node, name)
            child: Any
            for child in value if type(value) is list else (value,):
                if isinstance(child, ast.AST):
                    child.parent, child.scope = node, scope  # type: ignore[attr-defined]
                    stack.append(child)

    def _push(self, children: Iterable[Any], parent: ast.AST | None, scope: Scope) -> None:
        for child in children:
            if child is not None:
                child.parent, child.scope = parent, scope
                self._stack.append(child)

    def _open(self, node: Any) -> Scope:
        inner = self.inner_scopes[node] = Scope(node, node.scope, self._top.module)
        return inner

    def _function(self, node: Any) -> None:
        inner = self._open(node)
        if isinstance(node, ast.Lambda):
            self._push([node.args], node, node.scope)  # type: ignore[attr-defined]
            self._push([node.body], node, inner)
            return
        self._bindings.append((node.scope, node.name, node))
        self._push([*node.decorator_list, *getattr(node, "type_params", ()), node.args, node.returns], node, node.scope)
        self._push(node.body, node, inner)

    def _parameter(self, node: Any) -> None:
        self._bindings.append((self.inner_scopes[node.parent.parent], node.arg, node))
        self._push_children(node)

    def _class(self, node: Any) -> None:
        self._bindings.append((node.scope, node.name, node))
        header = [*node.decorator_list, *getattr(node, "type_params", ()), *node.bases, *node.keywords]
        self._push(header, node, node.scope)
        self._push(node.body, node, self._open(node))

    def _comprehension(self, node: Any) -> None:
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self._push([*results, *node.generators], node, self._open(node))

    def _generator(self, node: Any) -> None:
        is_first = node.parent.generators[0] is node
        self._push([node.target, *node.ifs], node, node.scope)
        self._push([node.iter], node, node.scope.outer if is_first else node.scope)

    def _alias(self, node: Any) -> None:
        if node.name != "*":
            self._bindings.append((node.scope, bound_name(node), node))

    def _capture(self, node: Any) -> None:
        if name := node.rest if isinstance(node, ast.MatchMapping) else node.name:
            self._bindings.append((node.scope, name, node))
        self._push_children(node)

    def _type_alias(self, node: Any) -> None:
        self._push([node.name, *node.type_params, node.value], node, node.scope)

    def _declaration(self, node: Any) -> None:
        if node.scope is not self._top:
            node.scope.declared.update(dict.fromkeys(node.names, node))

    @staticmethod
    def _storing_scope(name: Any) -> Scope:
        scope: Scope = name.scope
        if type(name.parent) is ast.NamedExpr:
            while scope.outer is not None and isinstance(scope.node, Comprehension):
                scope = scope.outer
        return scope

    def _bind_all(self) -> None:
        # A nonlocal needs the symbols of the functions around it, so those go last.
        self._bindings.sort(key=lambda found: found[1] in found[0].declared)
        for scope, name, node in self._bindings:
            if name in scope.declared:
                is_global = type(scope.declared[name]) is ast.Global
                outer = None if is_global else scope.lookup(name)
                scope = outer.scope if outer else self._top
            symbol = scope.symbols.get(name)
            if symbol is None:
                symbol = scope.symbols[name] = Symbol(name, scope)
            symbol.bindings.append(node)
            node.symbol = symbol
        for scope in self.inner_scopes.values():
            for symbol in scope.symbols.values():
                if len(symbol.bindings) > 1:
                    symbol.bindings.sort(key=_position)

    def _resolve_all(self) -> None:
        for name in self.nodes[ast.Name]:
            if type(name.ctx) is ast.Load:
                symbol = name.scope.lookup(name.id)
                if symbol and type(symbol.scope.node) is ast.ClassDef and _precedes_its_binding(name, symbol):
                    symbol = self._top.symbols.get(name.id)
                name.symbol = symbol
                (symbol.uses if symbol else self.free_names[name.id]).append(name)


def _position(node: Any) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _precedes_its_binding(name: ast.Name, symbol: Symbol) -> bool:
    """In a class body, `BUCKET = BUCKET` reads the global."""
    first: Any = symbol.bindings[0]
    while not isinstance(first, ast.stmt):
        first = first.parent
    if isinstance(first, ast.For | ast.With):
        return _position(name) < _position(symbol.bindings[0])
    return _position(name) < (first.end_lineno or 0, first.end_col_offset or 0)


_HANDLERS: dict[type, Callable[[ScopeBuilder, Any], None]] = {
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), ScopeBuilder._function),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), ScopeBuilder._comprehension),
    **dict.fromkeys((ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping), ScopeBuilder._capture),
    **dict.fromkeys((ast.Global, ast.Nonlocal), ScopeBuilder._declaration),
    ast.arg: ScopeBuilder._parameter,
    ast.ClassDef: ScopeBuilder._class,
    ast.comprehension: ScopeBuilder._generator,
    ast.alias: ScopeBuilder._alias,
}
if type_alias := getattr(ast, "TypeAlias", None):
    _HANDLERS[type_alias] = ScopeBuilder._type_alias
