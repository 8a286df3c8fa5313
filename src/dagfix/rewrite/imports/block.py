"""Adds names to, and removes them from, the import statements of one block."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from dagfix.analysis.python.import_graph import ImportStatement
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import block_of, is_docstring, last_line, span, statement_of
from dagfix.rewrite.edit.lines import (
    comments_above,
    comments_in,
    indent_of,
    opening_statements,
    remove_statements,
    replace_lines,
    stands_alone,
)
from dagfix.rewrite.engine.change import Edit, Import
from dagfix.rewrite.imports.requests import as_import, position_of
from dagfix.rewrite.imports.statements import IsLocal, edit_names, statement_lines, statement_order, statements


def identity(wanted: Import) -> tuple[str, str | None, str | None]:
    return wanted.module, wanted.name, wanted.alias


def header_end(module: Module) -> int:
    """The last line of the file's docstring, or else of its opening comments."""
    body = module.tree.body
    if body and is_docstring(body[0]):
        return last_line(body[0])
    return next((number for number, line in enumerate(module.lines) if not line.startswith("#")), 0)


def run_around(alias: ast.alias) -> tuple[ImportStatement, ...]:
    """The import statements that stand together with the name's own."""
    statement = statement_of(alias)
    block = block_of(statement)
    position = block.index(statement)

    def imports(row: Sequence[Any]) -> list[ImportStatement]:
        return list(takewhile(lambda other: isinstance(other, ImportStatement), row))

    return (*imports(block[:position][::-1])[::-1], *imports(block[position:]))


class ImportBlock:
    """The import statements of one body."""

    def __init__(self, module: Module, present: Sequence[ImportStatement], is_local: IsLocal) -> None:
        self._module = module
        self._present = present
        self._is_local = is_local

    def edits(self, needs: Sequence[Import], dropped: Sequence[ast.alias], moved_comments: Sequence[str]) -> list[Edit]:
        have = {
            identity(as_import(alias, statement))
            for statement in self._present
            for alias in statement.names
            if alias not in dropped
        }
        merged: defaultdict[ImportStatement, dict[Import, None]] = defaultdict(dict)
        new = []
        for wanted in needs:
            if identity(wanted) in have:
                continue
            if host := self._host(wanted, dropped):
                merged[host][replace(wanted, inside=None, beside=None)] = None
            else:
                new.append(wanted)
        if self._present and not all(map(stands_alone, self._present)) and any(wanted.beside for wanted in new):
            return [self._rewritten_line(needs, dropped)]
        edits = list(self._insertions(new))
        removed = []
        for statement in self._present:
            going = [alias for alias in statement.names if alias in dropped]
            if going == statement.names and statement not in merged:
                removed.append(statement)
            elif going or statement in merged:
                edits.append(edit_names(statement, going, list(merged.get(statement, ())), moved_comments))
        return [*edits, *remove_statements(removed, moved_comments, is_block_kept=bool(new))]

    def _rewritten_line(self, needs: Sequence[Import], dropped: Sequence[ast.alias]) -> Edit:
        """`try: import a` and `import a; import b` stay on one line."""
        old = [as_import(alias, one) for one in self._present for alias in one.names if alias not in dropped]
        bare = [replace(wanted, comment="") for wanted in (*old, *needs)]
        text = "; ".join(line for wanted in bare for line in statement_lines(self._module, [wanted], ""))
        start, end = span(self._present[0])[0], span(self._present[-1])[1]
        comments = "".join(
            f"{comment}\n{indent_of(self._present[0])}" for comment in comments_in(self._module.text[start:end])
        )
        return Edit(self._module.path, start, end, comments + text)

    def _usable(self, wanted: Import) -> list[ImportStatement]:
        """Those that run before the name is first needed."""
        module, name = self._module, wanted.bound_name
        symbol = module.scope.symbols.get(name)
        uses = [*module.free_names.get(name, ()), *(symbol.uses if symbol else ())]
        is_nested = wanted.inside is not None or wanted.for_type_checkers or wanted.beside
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
        old = next((one for one in usable if wanted.beside in list(map(position_of, one.names))), None)
        if old and (comments_above(old) or usable != sorted(usable, key=self._order)):
            return last_line(old), None
        if order[0] < _LOCAL_SECTION and usable:
            # A later run of imports may follow an edit of sys.path, which only the project's own modules need.
            usable = _first_run(usable)
        peers = [statement for statement in usable if self._order(statement)[0] == order[0]]
        if peers != sorted(peers, key=self._order):
            # With no order to keep, one package's imports stay together.
            package = wanted.module.partition(".")[0]
            peers = [one for one in peers if as_import(one.names[0], one).module.partition(".")[0] == package] or peers
        if earlier := [statement for statement in peers if self._order(statement) <= order]:
            return last_line(earlier[-1]), None
        if peers:
            return self._line_above(peers[0]), None
        if earlier := [statement for statement in usable if self._order(statement) < order]:
            return last_line(earlier[-1]), 1
        return self._line_above(usable[0]) if usable else header_end(self._module), 1

    @staticmethod
    def _line_above(statement: ImportStatement) -> int:
        return statement.lineno - 1 - len(comments_above(statement))


_LOCAL_SECTION = 3


def _first_run(present: list[ImportStatement]) -> list[ImportStatement]:
    run = run_around(present[0].names[0])
    return [statement for statement in present if statement in run]
