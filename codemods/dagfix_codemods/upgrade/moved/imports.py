"""What to do about each import of Airflow's in one file."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.project import Project
from dagfix.analysis.python.annotations import quoted_names
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.names import listed_in_all
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import blocks_around, last_name, parent, statement_of, symbol_of
from dagfix.catalog.moves import Move
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Skip
from dagfix_codemods.upgrade.fixes import Fix, left, moves_of, target_name
from dagfix_codemods.upgrade.moved.wrappers import Unwrapping

TITLE = "Import Airflow's names from where they now are"
# These functions were methods of `conf`.
_OF_CONF = re.compile(r"airflow\.configuration\.(get(?:boolean|float|int|section)?|(?:has|remove)_option|as_dict|set)")
_CATCHES_IMPORTS = ("ImportError", "ModuleNotFoundError", "Exception", "BaseException")


class Imports:
    def __init__(self, project: Project, module: Module) -> None:
        self._project, self._module = project, module
        self._moves = moves_of(project)

    def outcomes(self) -> Iterator[Fix | Skip]:
        for alias in self._module.nodes(ast.alias):
            dotted, symbol = imported_path(alias), symbol_of(alias)
            if not f"{dotted}.".startswith("airflow.") or self._project.names.located(alias):
                continue
            if alias.name == "*":
                yield from self._star(alias, dotted.removesuffix(".*"))
            elif symbol and not self._has_working_alternative(alias, symbol):
                move = self._moves.of_name(dotted) if isinstance(parent(alias), ast.ImportFrom) else None
                yield from self._name(alias, symbol, move) if move else self._module_object(alias, symbol)

    def _works(self, dotted: str) -> bool:
        move = self._moves.of_name(dotted)
        return move.still_works if move else not self._moves.lacks_module(dotted)

    def _has_working_alternative(self, alias: ast.alias, symbol: Symbol) -> bool:
        """Code that supports several versions. If no branch works, the first is brought up to date."""
        if not any(isinstance(block, ast.Try | ast.If) for block in blocks_around(alias)):
            return False
        others = [
            one
            for one in symbol.bindings
            if isinstance(one, ast.alias) and statement_of(one) is not statement_of(alias)
        ]
        others = [one for one in others if parent(statement_of(one)) is not self._module.tree and "." not in one.name]
        in_try = isinstance(next(blocks_around(alias)), ast.Try | ast.ExceptHandler)
        is_fallback = in_try and any(one.lineno < alias.lineno for one in others)
        return is_fallback or (bool(others) and any(self._works(imported_path(one)) for one in (alias, *others)))

    def _name(self, alias: ast.alias, symbol: Symbol, move: Move) -> Iterator[Fix | Skip]:
        # Whatever may reach it unseen cannot have it either, if nothing takes its place.
        is_lost = not (move.to or symbol.uses or self._project.names.takers(symbol))
        if not move.still_works and (is_lost or self._is_unused(symbol)):
            yield Fix(alias, TITLE, partial(Editor.remove_import, alias=alias))
        elif move.to:
            uses = self._project.names.references(symbol)
            yield from self._fix(
                alias, imported_path(alias), move, uses, partial(self._repoint, alias, symbol, move.to)
            )
        elif not is_optional(alias):
            yield from self._gone(alias, imported_path(alias), move)

    def _fix(self, node: ast.AST, old: str, move: Move, uses: list[ast.expr], write: partial[None]) -> Iterator[Fix]:
        if not (move.arguments or move.presets or move.differs_in):
            yield Fix(node, TITLE, write)
            return
        unwrapping = Unwrapping(self._project, move, uses)

        def write_all(editor: Editor) -> None:
            write(editor)
            unwrapping.write(editor)

        if not (move.still_works and unwrapping.caveat):
            title = f"Replace {old.rpartition('.')[2]} with {move.to.rpartition('.')[2]}"
            yield Fix(node, title, write_all, unwrapping.caveat, tuple(unwrapping.review))

    def _gone(self, node: ast.AST, dotted: str, move: Move | None) -> Iterator[Fix | Skip]:
        if method := _OF_CONF.fullmatch(dotted):
            symbol = symbol_of(node) if isinstance(node, ast.alias) else None
            uses = self._project.names.references(symbol) if symbol else [node]
            if not (move and move.still_works):
                yield from (
                    Fix(use, TITLE, partial(_ask_conf, use, method[1])) for use in uses if isinstance(use, ast.expr)
                )
        elif not (move and move.still_works):
            cure = move.hint if move and move.hint else "Nothing takes its place."
            yield left(node, f"{target_name(self._project)} has no {dotted}", "a name is gone", cure)

    def _is_unused(self, symbol: Symbol) -> bool:
        return not symbol.uses and not self._is_needed_by_name(symbol)

    def _is_needed_by_name(self, symbol: Symbol) -> bool:
        is_named = symbol.name in self._module.fact(quoted_names) or symbol.name in self._module.fact(listed_in_all)
        return is_named or bool(self._project.names.takers(symbol) or self._project.exposure.of_name(symbol))

    def _repoint(self, alias: ast.alias, symbol: Symbol, to: str, editor: Editor) -> None:
        module, _, name = to.rpartition(".")
        is_alone = all(isinstance(one, ast.alias) and self._destination(one) == to for one in symbol.bindings)
        may_rename = not alias.asname and is_alone and not self._is_needed_by_name(symbol) and self._may_bind(name, to)
        editor.repoint_import(alias, module, name, None if name == symbol.name or may_rename else symbol.name)
        for use in symbol.uses if may_rename and name != symbol.name and alias is symbol.bindings[0] else ():
            editor.rename(use, name)

    def _may_bind(self, name: str, to: str) -> bool:
        """The name is free in the file, or means the same wherever it is bound."""
        symbols = (scope.symbols[name] for scope in self._module.scopes.values() if name in scope.symbols)
        bindings = (binding for symbol in symbols for binding in symbol.bindings)
        is_same = all(isinstance(one, ast.alias) and self._destination(one) == to for one in bindings)
        return is_same and name not in self._module.free_names

    def _destination(self, alias: ast.alias) -> str:
        move = self._moves.of_name(imported_path(alias))
        return move.to if move else imported_path(alias)

    def _module_object(self, alias: ast.alias, symbol: Symbol) -> Iterator[Fix | Skip]:
        """`from airflow.operators import bash_operator`, and `import airflow`."""
        is_first = alias is symbol.bindings[0]
        found = [self._moved_member(use) for use in self._project.names.references(symbol)] if is_first else []
        moved = [each for each in found if each]
        if len(moved) == len(found) and (home := self._common_home(alias, moved)):
            package, _, name = home.rpartition(".")
            yield Fix(
                alias,
                TITLE,
                partial(Editor.repoint_import, alias=alias, module=package, name=name, as_name=alias.asname),
            )
            return
        for node, dotted, move in moved:
            if not move.to:
                yield from self._gone(node, dotted, move)
            elif not move.still_works or move.to.rpartition(".")[0] != "airflow.sdk":
                yield from self._fix(node, dotted, move, [node], partial(_spell_anew, node, move.to))
        if self._moves.lacks_module(imported_path(alias)) and not moved and not is_optional(alias):
            if self._is_unused(symbol):
                yield Fix(alias, TITLE, partial(Editor.remove_import, alias=alias))
            elif not alias.asname and "." in alias.name:
                if not any(imported_path(alias) in ast.unparse(statement_of(use)) for use in symbol.uses):
                    yield Fix(alias, TITLE, partial(Editor.repoint_import, alias=alias, module="airflow", name=None))
            else:
                yield from self._gone(alias, imported_path(alias), None)

    def _moved_member(self, use: ast.expr) -> tuple[ast.Attribute, str, Move] | None:
        node = parent(use)
        while isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            dotted = self._project.names.qualified(node) or ""
            if move := self._moves.of_name(dotted):
                return node, dotted, move
            node = parent(node)
        return None

    def _common_home(self, alias: ast.alias, moved: list[tuple[ast.Attribute, str, Move]]) -> str | None:
        """The module of the same name to which all that is used has gone unchanged."""
        old = imported_path(alias)
        homes = {
            move.to.removesuffix(dotted.removeprefix(old)) if not move.arguments else "" for _, dotted, move in moved
        }
        home = homes.pop() if len(homes) == 1 else ""
        is_plain = isinstance(parent(alias), ast.ImportFrom) or alias.asname
        return home if is_plain and home != old and home.rpartition(".")[2] == old.rpartition(".")[2] else None

    def _star(self, alias: ast.alias, source: str) -> Iterator[Fix | Skip]:
        used = [name for name in self._moves.names_in(source) if name in self._module.free_names]
        moves = {name: move for name in used if (move := self._moves.of_name(f"{source}.{name}"))}
        needed = {
            name: move for name, move in moves.items() if not move.still_works or self._moves.lacks_module(source)
        }
        for name, move in needed.items():
            if move.to and not (move.arguments or move.presets):
                module, _, new = move.to.rpartition(".")
                as_name = None if new == name else name
                yield Fix(
                    alias,
                    TITLE,
                    partial(Editor.add_import_beside, alias=alias, module=module, name=new, as_name=as_name),
                )
            else:
                yield left(
                    alias,
                    f"A * brings {name}",
                    "a name is gone",
                    move.hint or "Import it by name, and run dagfix again.",
                )
        if self._moves.lacks_module(source) and not needed:
            yield Fix(alias, TITLE, partial(Editor.remove_import, alias=alias))


def _spell_anew(node: ast.Attribute, to: str, editor: Editor) -> None:
    editor.replace(node, editor.need(node, *to.rsplit(".", 1)))


def _ask_conf(node: ast.expr, method: str, editor: Editor) -> None:
    editor.replace(node, build.attribute(editor.need(node, "airflow.configuration", "conf"), method))


def imported_path(alias: ast.alias) -> str:
    statement = parent(alias)
    if isinstance(statement, ast.ImportFrom):
        return f"{'.' * statement.level}{statement.module or ''}.{alias.name}"
    return alias.name


def is_optional(alias: ast.alias) -> bool:
    """The file carries on without it."""
    guards = (
        block for block in blocks_around(alias) if isinstance(block, ast.Try) and statement_of(alias) in block.body
    )
    handlers = (handler for guard in guards for handler in guard.handlers)
    caught = (
        last_name(kind) if kind else "Exception" for one in handlers for kind in getattr(one.type, "elts", [one.type])
    )
    return any(name in _CATCHES_IMPORTS for name in caught)
