"""Removes the parameters and variables that only the code which a change drops was reading."""

import ast
from collections.abc import Collection, Hashable, Mapping

from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.effects import Effects
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import (
    ancestors,
    block_of,
    call_of,
    class_around,
    has_unpacking,
    module_of,
    parent,
    statement_of,
    symbol_of,
)
from dagfix.rewrite.edit.editor import Editor
from dagfix.rewrite.edit.lines import stands_alone
from dagfix.rewrite.edit.signature import Signature


class UnusedCode:
    def __init__(self, editor: Editor, contested: Mapping[ast.AST, Hashable], own: Hashable) -> None:
        """`contested` is the code that the changes of this round may drop, each with its change. This one is `own`."""
        self._project = editor.project
        self._editor = editor
        self._contested = contested
        self._own = own
        self._sites = editor.project.fact(CallSites)
        self._removed: set[Symbol] = set()
        self.signatures: dict[Function, Signature] = {}

    def signature(self, function: Function, calls: Collection[ast.Call]) -> Signature:
        given = {call: self._sites.arguments(function, call) for call in calls}
        return self.signatures.setdefault(function, Signature(self._editor, function, given))

    def sweep(self) -> None:
        """Leaves `signatures` to be written, since a caller may still add to them."""
        count = -1
        while count != len(self._removed):
            count = len(self._removed)
            for symbol in self._losing():
                self._consider(symbol)

    def _losing(self) -> list[Symbol]:
        symbols = filter(None, map(symbol_of, self._editor.gone_reads()))
        # The editor frees imports by itself.
        return [
            one
            for one in dict.fromkeys(symbols)
            if one not in self._removed and not isinstance(one.bindings[0], ast.alias)
        ]

    def _consider(self, symbol: Symbol) -> None:
        first, editor = symbol.bindings[0], self._editor
        uses = self._project.names.references(symbol)
        if not all(map(editor.is_gone, uses)):
            if self._may_be_last(uses):
                editor.hold(first)
        elif not self._is_exposed(symbol):
            self._removed.add(symbol)
            statements = [statement_of(binding) for binding in symbol.bindings]
            if isinstance(first, ast.arg):
                self._drop_parameter(symbol, first)
            elif all(map(self._only_assigns, statements)) and not isinstance(symbol.scope.node, ast.ClassDef):
                for statement in statements:
                    editor.remove(statement)

    def _may_be_last(self, uses: list[ast.expr]) -> bool:
        """If only changes of this round read it, the first two hold it. One then waits, and finds the others gone."""
        first_two: set[Hashable] = set()
        for use in uses:
            change = next((self._contested[outer] for outer in ancestors(use) if outer in self._contested), None)
            if change is None and not self._editor.is_gone(use):
                return False
            if len(first_two) < 2:
                first_two.add(change or self._own)
            elif self._own not in first_two:
                return False
        return True

    def _is_exposed(self, symbol: Symbol) -> bool:
        names = self._project.names
        if any(isinstance(taker, ast.alias) for taker in names.takers(symbol)):
            return True
        obstacle = self._project.exposure.of(symbol)
        if obstacle is None or "star import" not in obstacle.reason:
            return obstacle is not None
        # A file that gets the name from a star, but binds it itself before any use, never sees this one.
        takers = (module for module in self._project.modules.values() if symbol.module in names.star_sources(module))
        own = [module.scope.symbols.get(symbol.name) for module in takers if symbol.name in module.names]
        return not all(found and _is_bound_first(found) for found in own)

    def _only_assigns(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.Assign(targets=[ast.Name()], value=value) | ast.AnnAssign(value=ast.expr() as value):
                survey = self._project.fact(Effects).of(value)
                return not (survey.doubt or survey.effect) and stands_alone(statement) and len(block_of(statement)) > 1
        return False

    def _drop_parameter(self, symbol: Symbol, parameter: ast.arg) -> None:
        function = symbol.scope.node
        if not isinstance(function, Function) or parameter is function.args.vararg or len(symbol.bindings) > 1:
            return
        signature = self.signatures.get(function) or self._changeable(function)
        is_plain = not function.args.posonlyargs and symbol.name not in ("self", "cls")
        if not signature or not is_plain or any(map(has_unpacking, signature.calls)):
            return
        if parameter is not function.args.kwarg or not function.args.kwonlyargs:
            signature.drop(symbol.name)

    def _changeable(self, function: Function) -> Signature | None:
        symbol = symbol_of(function)
        if not symbol or function.decorator_list or class_around(function) or self._project.exposure.of(symbol):
            return None
        uses = self._project.names.references(symbol)
        calls = [call for use in uses if (call := call_of(use)) and self._project.may_change(module_of(use).path)]
        return self.signature(function, calls) if calls and len(calls) == len(uses) else None


def _is_bound_first(symbol: Symbol) -> bool:
    statement = statement_of(symbol.bindings[0])
    is_unconditional = parent(statement) is symbol.module.tree and isinstance(statement, ast.Assign)
    return is_unconditional and all(use.lineno > (statement.end_lineno or 0) for use in symbol.uses)
