"""Which bindings of a name may be the last before a read of it."""

import ast
from collections import defaultdict
from functools import cached_property

from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import ancestors, parent, scope_of, statement_of


def reaching(symbol: Symbol, use: ast.AST) -> list[ast.AST]:
    """None that a later, unconditional one replaces. The target of `x += 1` counts as a read."""
    return _rebound(symbol).before(use) if len(symbol.bindings) > 1 else symbol.bindings


def reached(symbol: Symbol, binding: ast.AST) -> list[ast.expr]:
    """The reads in the file that may get what the binding gives, and the targets of `+=` that may."""
    return _rebound(symbol).reads.get(binding, []) if len(symbol.bindings) > 1 else [*symbol.uses]


class _Rebound:
    def __init__(self, symbol: Symbol) -> None:
        self._symbol = symbol
        self._within: defaultdict[ast.AST, list[ast.AST]] = defaultdict(list)
        for binding in symbol.bindings:
            for outer in (binding, *ancestors(binding)):
                self._within[outer].append(binding)
        self._parameters = [binding for binding in symbol.bindings if isinstance(binding, ast.arg)]
        self._is_local = all(scope_of(one).unit is symbol.scope for one in symbol.bindings if type(one) is not ast.arg)

    @cached_property
    def reads(self) -> dict[ast.AST, list[ast.expr]]:
        bindings = self._symbol.bindings
        growing = [one for one in bindings if isinstance(one, ast.Name) and isinstance(parent(one), ast.AugAssign)]
        found = defaultdict[ast.AST, list[ast.expr]](list)
        for use in (*self._symbol.uses, *growing):
            for binding in self.before(use):
                found[binding].append(use)
        return found

    def before(self, use: ast.AST) -> list[ast.AST]:
        symbol, within = self._symbol, self._within
        if not self._is_local or scope_of(use).unit is not symbol.scope:
            return symbol.bindings
        statement: ast.AST = statement_of(use)
        is_plain = isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.If | ast.With | ast.For)
        own = within.get(statement, [])
        found = [one for one in own if not is_plain or isinstance(parent(one), ast.NamedExpr | ast.withitem)]
        for outer in ancestors(statement):
            block = next((part for _, part in ast.iter_fields(outer) if type(part) is list and statement in part), [])
            for earlier in reversed(block[: block.index(statement)] if isinstance(statement, ast.stmt) else []):
                if inside := within.get(earlier):
                    found += inside
                    if isinstance(earlier, ast.Assign | ast.AugAssign) and type(parent(inside[0])) is not ast.NamedExpr:
                        return list(dict.fromkeys(found))
            if outer is symbol.scope.node:
                break
            if isinstance(outer, ast.With):
                if named := [item.optional_vars for item in outer.items if item.optional_vars in symbol.bindings]:
                    return list(dict.fromkeys([*found, *filter(None, named)]))
            else:
                found += within.get(outer.test if isinstance(outer, ast.If) else outer, ())
            statement = outer
        return list(dict.fromkeys([*found, *self._parameters])) or symbol.bindings


def _rebound(symbol: Symbol) -> _Rebound:
    known = symbol.module.fact(_rebound_names)
    if symbol not in known:
        known[symbol] = _Rebound(symbol)
    return known[symbol]


def _rebound_names(_: Module) -> dict[Symbol, _Rebound]:
    return {}
