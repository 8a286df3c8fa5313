"""The one place that edits import statements: changes only declare what they need and what they free."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dagfix.analysis.python.annotations import quoted_names
from dagfix.analysis.python.import_graph import ImportStatement
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function, Symbol, bound_name
from dagfix.analysis.python.tree import (
    block_of,
    is_type_checking_guard,
    last_line,
    module_of,
    parent,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit.lines import (
    body_indent,
    comments_in,
    indent_of,
    indent_step,
    insert_in_body,
    opening_statements,
    removal,
    replace_lines,
    stands_alone,
    trailing_comment,
)
from dagfix.rewrite.engine.change import Edit, Freed, Import
from dagfix.rewrite.imports.block import ImportBlock, header_end, identity, run_around
from dagfix.rewrite.imports.kept import is_kept_by_dagfix
from dagfix.rewrite.imports.requests import as_import, comment_of, position_of, scope_names
from dagfix.rewrite.imports.statements import (
    IsLocal,
    import_lines,
)


def placed_import_edits(
    module: Module, needs: Sequence[Import], frees: Sequence[Freed], is_local: IsLocal
) -> Iterator[Edit]:
    """Those that name a place in the tree as it was before the changes' own edits."""
    inside = [wanted for wanted in needs if wanted.inside is not None and not wanted.beside]
    beside, going = [wanted for wanted in needs if wanted.beside], [freed.at for freed in frees if freed.at]
    aliases = {position_of(alias): alias for alias in module.nodes(ast.alias)} if beside or going else {}
    dropped = [aliases[position] for position in going]
    runs: dict[tuple[ImportStatement, ...], list[Import]] = {run_around(alias): [] for alias in dropped}
    for wanted in beside:
        assert wanted.beside
        alias = aliases[wanted.beside]
        leaves = alias in dropped and as_import(alias, _statement(alias)).module != wanted.module
        comment = comment_of(alias, _statement(alias)) if leaves else ""
        runs.setdefault(run_around(alias), []).append(replace(wanted, comment=wanted.comment or comment))
    by_line = defaultdict(list)
    for wanted in inside:
        by_line[wanted.inside].append(wanted)
    for owner in (*module.functions, *module.nodes(ast.If)) if inside else ():
        if owner.lineno in by_line and (run := _opening_imports(owner)):
            runs.setdefault(run, []).extend(by_line[owner.lineno])
        elif owner.lineno in by_line:
            yield from _open_body_with(owner, by_line[owner.lineno], is_local)
    for run, wanted_here in runs.items():
        moved_comments = [wanted.comment for wanted in wanted_here]
        yield from ImportBlock(module, run, is_local).edits(wanted_here, dropped, moved_comments)


def _statement(alias: ast.AST) -> ImportStatement:
    statement = parent(alias)
    assert isinstance(statement, ImportStatement)
    return statement


def _opening_imports(owner: Function | ast.If) -> tuple[ImportStatement, ...]:
    opening = opening_statements(owner)
    return tuple(found for found in opening if isinstance(found, ImportStatement) and stands_alone(found))


def _open_body_with(owner: Function | ast.If, needs: list[Import], is_local: IsLocal) -> list[Edit]:
    lines = import_lines(module_of(owner), needs, body_indent(owner), is_local)
    return insert_in_body(owner, opening_statements(owner), [*lines, ""])


def _freed_in_blocks(module: Module, frees: Sequence[Freed], is_local: IsLocal) -> Iterator[Edit]:
    """Unused imports in a function, or under `if` or `try`. A block of nothing else goes whole."""
    freed = {(free.scope, free.name) for free in frees if free.scope is not None}
    dropped = [
        alias
        for alias in (module.nodes(ast.alias) if freed else ())
        if (symbol := symbol_of(alias))
        and parent(_statement(alias)) is not module.tree
        and (scope_names(symbol.scope), symbol.name) in freed
        and _is_unused(symbol, _statement(alias))
    ]
    for outer in dict.fromkeys(parent(_statement(alias)) for alias in dropped):
        own = [alias for alias in dropped if parent(_statement(alias)) is outer]
        whole = parent(outer) if isinstance(outer, ast.ExceptHandler) else outer
        assert isinstance(whole, ast.stmt)
        if _holds_only(whole, dropped):
            yield removal(whole, [indent_of(whole) + "pass"] * (block_of(whole) == [whole] and bool(indent_of(whole))))
        # A `try` that would be left empty asks whether the library is there.
        elif not isinstance(whole, ast.Try) or not all(
            set(getattr(one, "names", [one])) <= set(dropped) for one in whole.body
        ):
            for run in dict.fromkeys(map(run_around, own)):
                yield from ImportBlock(module, run, is_local).edits((), own, ())


def _holds_only(block: ast.stmt, dropped: Sequence[ast.alias]) -> bool:
    if not (isinstance(block, ast.Try) or is_type_checking_guard(block)) or comments_in(text_of(block)):
        return False
    inside = (node for node in ast.walk(block) if isinstance(node, ast.stmt) and node is not block)
    return all(isinstance(one, ast.Pass) or set(getattr(one, "names", [one])) <= set(dropped) for one in inside)


def top_level_import_edits(
    module: Module, needs: Sequence[Import], frees: Sequence[Freed], is_local: IsLocal
) -> Iterator[Edit]:
    """On the tree as it is after the changes' own edits."""
    present = [statement for statement in module.tree.body if isinstance(statement, ImportStatement)]
    moved_comments = [comment for wanted in needs for comment in (wanted.comment, *wanted.comments_above)]
    for_checkers = [wanted for wanted in needs if wanted.for_type_checkers]
    plain = [wanted for wanted in needs if wanted.inside is None and not (wanted.for_type_checkers or wanted.beside)]
    needed = set(map(identity, plain))
    named = [free for free in frees if not free.at and not free.scope]
    gone, freed = {free.name for free in named if free.gone}, {free.name for free in named}
    dropped = [
        alias
        for statement in present
        for alias in statement.names
        if (name := bound_name(alias)) in freed
        and (name in gone or _is_unused(module.scope.symbols[name], statement))
        and identity(as_import(alias, statement)) not in needed
    ]
    guard = _type_checking_block(module)
    if for_checkers and guard is None and "TYPE_CHECKING" not in module.scope.symbols:
        plain.append(Import(module.path, "typing", "TYPE_CHECKING"))
    yield from _freed_in_blocks(module, frees, is_local)
    yield from ImportBlock(module, present, is_local).edits(plain, dropped, moved_comments)
    if for_checkers and guard and (run := _opening_imports(guard)):
        yield from ImportBlock(module, run, is_local).edits(for_checkers, (), ())
    elif for_checkers and guard:
        yield from _open_body_with(guard, for_checkers, is_local)
    elif for_checkers:
        lines = import_lines(module, for_checkers, module.fact(indent_step), is_local)
        line = _line_for_type_checking(module, present)
        yield replace_lines(module, line + 1, line, ["if TYPE_CHECKING:", *lines], blank_lines=1)


def _is_unused(symbol: Symbol, statement: ImportStatement) -> bool:
    is_kept_on_purpose = "F401" in text_of(statement) + trailing_comment(statement) or is_kept_by_dagfix(statement)
    return not (symbol.uses or symbol.name in symbol.module.fact(quoted_names) or is_kept_on_purpose)


def _type_checking_block(module: Module) -> ast.If | None:
    guards = [statement for statement in module.tree.body if isinstance(statement, ast.If)]
    return next((guard for guard in guards if is_type_checking_guard(guard)), None)


def _line_for_type_checking(module: Module, present: Sequence[ImportStatement]) -> int:
    """The end of the run of imports that has, or will get, the import of TYPE_CHECKING."""
    symbol = module.scope.symbols.get("TYPE_CHECKING")
    typing = [found for found in present if isinstance(found, ast.ImportFrom) and found.module == "typing"]
    start = last_line(symbol.bindings[0]) if symbol else typing[0].lineno if typing else 0
    line = header_end(module)
    for statement in module.tree.body:
        if statement in present:
            line = last_line(statement)
        elif statement.lineno > start and present and statement.lineno > present[0].lineno:
            break
    return max(line, start)
