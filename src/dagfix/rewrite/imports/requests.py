"""Says in terms of `Import` and `Freed` what a change wants of the imports that a file has."""

import ast
from collections.abc import Iterable, Iterator

from dagfix.analysis.python.import_graph import ImportStatement
from dagfix.analysis.python.locator import module_name
from dagfix.analysis.python.scopes import Scope
from dagfix.analysis.python.tree import last_line, module_of, parent, statement_of, symbol_of
from dagfix.rewrite.edit.lines import comments_in, trailing_comment
from dagfix.rewrite.engine.change import Freed, Import


def as_import(alias: ast.alias, statement: ImportStatement) -> Import:
    path = module_of(statement).path
    if isinstance(statement, ast.ImportFrom):
        return Import(path, module_name(statement), alias.name, alias.asname)
    return Import(path, alias.name, None, alias.asname)


def position_of(alias: ast.alias) -> tuple[int, int]:
    return alias.lineno, alias.col_offset


def scope_names(scope: Scope) -> tuple[str, ...]:
    """Finds a scope again after edits have moved its lines."""
    return (*scope_names(scope.outer), getattr(scope.node, "name", "")) if scope.outer else ()


def freed_by(reads: Iterable[ast.AST]) -> Iterator[Freed]:
    """The imports that may be unused once these names are no longer read."""
    for symbol in dict.fromkeys(filter(None, map(symbol_of, reads))):
        if all(isinstance(binding, ast.alias) for binding in symbol.bindings):
            is_plain = all(parent(statement_of(binding)) is symbol.module.tree for binding in symbol.bindings)
            yield Freed(symbol.module.path, symbol.name, scope=None if is_plain else scope_names(symbol.scope))


def comment_of(alias: ast.alias, statement: ImportStatement) -> str:
    """The comment on the name's line, if it can only be about this name or about the whole statement."""
    if statement.lineno == last_line(statement):
        return trailing_comment(statement)
    shares_line = sum(other.lineno == alias.lineno for other in statement.names) > 1
    line = module_of(alias).lines[alias.lineno - 1]
    return "" if shares_line or "(" in line or ")" in line else "".join(comments_in(line))
