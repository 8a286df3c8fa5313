"""The one place that edits import statements: changes only declare what they need and what they free."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from dagfix.analysis.python.annotations import quoted_names
from dagfix.analysis.python.import_graph import ImportStatement
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function, bound_name
from dagfix.analysis.python.tree import (
    is_docstring,
    is_type_checking_guard,
    last_line,
    parent,
    text_of,
)
from dagfix.rewrite.edit.lines import (
    body_indent,
    comments_above,
    indent_of,
    indent_step,
    insert_in_body,
    opening_statements,
    remove_statements,
    replace_lines,
    stands_alone,
    trailing_comment,
)
from dagfix.rewrite.engine.change import Edit, Freed, Import
from dagfix.rewrite.imports.statements import (
    IsLocal,
    as_import,
    edit_names,
    import_lines,
    statement_lines,
    statement_order,
    statements,
)


def inner_import_edits(module: Module, needs: Sequence[Import], is_local: IsLocal) -> Iterator[Edit]:
    """Imports for functions. They are placed by the tree as it was before the changes' own edits."""
    by_line = defaultdict(list)
    for wanted in needs:
        by_line[wanted.inside].append(wanted)
    for owner in (*module.functions, *module.nodes(ast.If)):
        if owner.lineno in by_line:
            yield from _add_to_body(module, owner, by_line[owner.lineno], is_local)


def _add_to_body(module: Module, owner: Function | ast.If, needs: list[Import], is_local: IsLocal) -> Iterator[Edit]:
    opening = opening_statements(owner)
    present = [found for found in opening if isinstance(found, ImportStatement) and stands_alone(found)]
    if present:
        yield from _ImportBlock(module, present, is_local).edits(needs, dropped=(), moved_comments=())
    else:
        yield from insert_in_body(owner, opening, [*import_lines(module, needs, body_indent(owner), is_local), ""])


def top_level_import_edits(
    module: Module, needs: Sequence[Import], frees: Sequence[Freed], is_local: IsLocal
) -> Iterator[Edit]:
    """On the tree as it is after the changes' own edits."""
    present = [statement for statement in module.tree.body if isinstance(statement, ImportStatement)]
    moved_comments = [comment for wanted in needs for comment in (wanted.comment, *wanted.comments_above)]
    for_checkers = [wanted for wanted in needs if wanted.for_type_checkers]
    plain = [wanted for wanted in needs if wanted.inside is None and not wanted.for_type_checkers]
    needed = {(wanted.module, wanted.name, wanted.alias) for wanted in plain}
    gone, freed = {free.name for free in frees if free.gone}, {free.name for free in frees}
    dropped = [
        alias
        for statement in present
        for alias in statement.names
        if (name := bound_name(alias)) in freed
        and (name in gone or _is_unused(module, name, statement))
        and _identity(as_import(alias, statement)) not in needed
    ]
    guard = _type_checking_block(module)
    if for_checkers and guard is None and "TYPE_CHECKING" not in module.scope.symbols:
        plain.append(Import(module.path, "typing", "TYPE_CHECKING"))
    yield from _ImportBlock(module, present, is_local).edits(plain, dropped, moved_comments)
    if for_checkers and guard:
        yield from _add_to_body(module, guard, for_checkers, is_local)
    elif for_checkers:
        lines = import_lines(module, for_checkers, module.fact(indent_step), is_local)
        line = _line_for_type_checking(module, present)
        yield replace_lines(module, line + 1, line, ["if TYPE_CHECKING:", *lines], blank_lines=1)


def _identity(wanted: Import) -> tuple[str, str | None, str | None]:
    return wanted.module, wanted.name, wanted.alias


def _is_unused(module: Module, name: str, statement: ImportStatement) -> bool:
    is_kept_on_purpose = "F401" in text_of(statement) + trailing_comment(statement)
    return not (module.scope.symbols[name].uses or name in module.fact(quoted_names) or is_kept_on_purpose)


def _type_checking_block(module: Module) -> ast.If | None:
    guards = [statement for statement in module.tree.body if isinstance(statement, ast.If)]
    return next((guard for guard in guards if is_type_checking_guard(guard)), None)


def _line_for_type_checking(module: Module, present: Sequence[ImportStatement]) -> int:
    """The end of the run of imports that has, or will get, the import of TYPE_CHECKING."""
    symbol = module.scope.symbols.get("TYPE_CHECKING")
    typing = [found for found in present if isinstance(found, ast.ImportFrom) and found.module == "typing"]
    start = last_line(symbol.bindings[0]) if symbol else typing[0].lineno if typing else 0
    line = _header_end(module)
    for statement in module.tree.body:
        if statement in present:
            line = last_line(statement)
        elif statement.lineno > start and present and statement.lineno > present[0].lineno:
            break
    return max(line, start)


def _header_end(module: Module) -> int:
    """The last line of the file's docstring, or else of its opening comments."""
    body = module.tree.body
    if body and is_docstring(body[0]):
        return last_line(body[0])
    return next((number for number, line in enumerate(module.lines) if not line.startswith("#")), 0)


class _ImportBlock:
    """The import statements of one body."""

    def __init__(self, module: Module, present: Sequence[ImportStatement], is_local: IsLocal) -> None:
        self._module = module
        self._present = present
        self._is_local = is_local

    def edits(self, needs: Sequence[Import], dropped: Sequence[ast.alias], moved_comments: Sequence[str]) -> list[Edit]:
        have = {_identity(as_import(alias, statement)) for statement in self._present for alias in statement.names}
        merged: defaultdict[ImportStatement, dict[Import, None]] = defaultdict(dict)
        new = []
        for wanted in needs:
            if _identity(wanted) in have:
                continue
            if host := self._host(wanted, dropped):
                merged[host][replace(wanted, inside=None)] = None
            else:
                new.append(wanted)
        edits = list(self._insertions(new))
        removed = []
        for statement in self._present:
            going = [alias for alias in statement.names if alias in dropped]
            if going == statement.names and statement not in merged:
                removed.append(statement)
            elif going or statement in merged:
                edits.append(edit_names(statement, going, list(merged.get(statement, ())), moved_comments))
        return [*edits, *remove_statements(removed, moved_comments)]

    def _usable(self, wanted: Import) -> list[ImportStatement]:
        """Those that run before the name is first needed."""
        module, name = self._module, wanted.bound_name
        symbol = module.scope.symbols.get(name)
        uses = [*module.free_names.get(name, ()), *(symbol.uses if symbol else ())]
        is_nested = wanted.inside is not None or wanted.for_type_checkers
        first_use = None if is_nested else min((use.lineno for use in uses), default=None)
        early = [statement for statement in self._present if first_use is None or statement.lineno < first_use]
        return early or [statement for statement in self._present if statement in opening_statements(module.tree)]

    def _host(self, wanted: Import, dropped: Sequence[ast.alias]) -> ImportStatement | None:
        """A `from` statement that can take the name; best, the one that loses a name for it."""
        if wanted.name is None or wanted.comment or wanted.comments_above:
            return None
        same = [
            statement
            for statement in self._present
            if isinstance(statement, ast.ImportFrom)
            and as_import(statement.names[0], statement).module == wanted.module
            and statement.names[0].name != "*"
        ]
        usable = self._usable(wanted) if same else []
        losing = [statement for statement in same if any(alias in dropped for alias in statement.names)]
        return next((statement for statement in (*losing, *same) if statement in usable), losing[0] if losing else None)

    def _order(self, statement: Any) -> tuple[int, bool, str]:
        return statement_order(as_import(statement.names[0], statement), self._is_local)

    def _insertions(self, new: list[Import]) -> Iterator[Edit]:
        places: defaultdict[tuple[int, int, int | None], list[str]] = defaultdict(list)
        indent = indent_of(self._present[0]) if self._present else ""
        for group in statements(new, self._is_local):
            order = statement_order(group[0], self._is_local)
            line, blank_lines = self._place(group[0], order)
            places[line, order[0], blank_lines] += statement_lines(self._module, group, indent)
        for (line, _, blank_lines), lines in places.items():
            yield replace_lines(self._module, line + 1, line, lines, blank_lines)

    def _place(self, wanted: Import, order: tuple[int, bool, str]) -> tuple[int, int | None]:
        """The line after which a statement goes, and the blank lines around it: some only if it starts a section."""
        usable = self._usable(wanted)
        if order[0] < _LOCAL_SECTION and usable:
            # A later run of imports may follow an edit of sys.path, which only the project's own modules need.
            usable = _first_run(usable)
        peers = [statement for statement in usable if self._order(statement)[0] == order[0]]
        if earlier := [statement for statement in peers if self._order(statement) <= order]:
            return last_line(earlier[-1]), None
        if peers:
            return self._line_above(peers[0]), None
        if earlier := [statement for statement in usable if self._order(statement) < order]:
            return last_line(earlier[-1]), 1
        return self._line_above(usable[0]) if usable else _header_end(self._module), 1

    @staticmethod
    def _line_above(statement: ImportStatement) -> int:
        return statement.lineno - 1 - len(comments_above(statement))


_LOCAL_SECTION = 3


def _first_run(present: list[ImportStatement]) -> list[ImportStatement]:
    body: list[ast.stmt] = parent(present[0]).body  # type: ignore[union-attr]
    start = body.index(present[0])
    return [statement for position, statement in enumerate(present) if body[start + position] is statement]
