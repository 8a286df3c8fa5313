"""Writes import statements, and adds and removes the names of existing ones."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Collection, Sequence
from itertools import groupby

from dagfix.analysis.python.import_graph import ImportStatement
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import last_line, module_of, text_of
from dagfix.rewrite.edit.lazy import code, cst
from dagfix.rewrite.edit.lines import (
    comments_in,
    indent_of,
    indent_step,
    line_limit,
    replace_lines,
    replace_node,
    stands_alone,
    trailing_comment,
)
from dagfix.rewrite.engine.change import Edit, Import

IsLocal = Callable[[str], bool]
Entry = tuple["cst.ImportAlias", "cst.BaseParenthesizableWhitespace | None"]
"""A name, and the space after it, which holds its comment."""


def statement_order(wanted: Import, is_local: IsLocal) -> tuple[int, bool, str]:
    """isort's default: by section, then `import` before `from`, then by module."""
    top = wanted.module.partition(".")[0]
    tests = (top == "__future__", top in sys.stdlib_module_names, bool(top) and not is_local(wanted.module), bool(top))
    return (*tests, True).index(True), wanted.name is not None, wanted.module.lower()


def name_order(name: str) -> tuple[int, str]:
    return 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2, name.lower()


def statements(imports: Sequence[Import], is_local: IsLocal) -> list[list[Import]]:
    """Sorted, and grouped into the statements that they make."""

    def statement_key(wanted: Import) -> tuple[tuple[int, bool, str], str, str]:
        return statement_order(wanted, is_local), wanted.module, wanted.alias or ""

    ordered = sorted(imports, key=lambda wanted: (statement_key(wanted), name_order(wanted.name or "_")))
    return [list(group) for _, group in groupby(ordered, statement_key)]


def import_lines(module: Module, imports: Sequence[Import], indent: str, is_local: IsLocal) -> list[str]:
    """A block of imports with a blank line between sections."""
    lines: list[str] = []
    for _, section in groupby(statements(imports, is_local), lambda group: statement_order(group[0], is_local)[0]):
        lines += [""] if lines else []
        lines += [line for group in section for line in statement_lines(module, group, indent)]
    return lines


def statement_lines(module: Module, group: Sequence[Import], indent: str) -> list[str]:
    first = group[0]
    names = {(wanted.name or wanted.module, wanted.alias): None for wanted in group}
    entries: list[Entry] = [(_alias(name, alias), None) for name, alias in names]
    if first.name is None:
        text = code(cst.Import([entries[0][0]]))
    else:
        dotted = first.module.lstrip(".")
        dots = [cst.Dot()] * (len(first.module) - len(dotted))
        bare = cst.ImportFrom(_dotted(dotted) if dotted else None, [entries[0][0]], relative=dots)
        text = code(_laid_out(module, bare, entries, indent, one_per_line=False))
    *extra, comment = dict.fromkeys(wanted.comment for wanted in group if wanted.comment) or [""]
    above = dict.fromkeys([*(line for wanted in group for line in wanted.comments_above), *extra])
    return [*(indent + line for line in above), *(indent + text + (comment and "  " + comment)).split("\n")]


def edit_names(
    statement: ImportStatement, dropped: Collection[ast.alias], added: Sequence[Import], moved_comments: Sequence[str]
) -> Edit:
    """The comment of a name that goes stays, above the statement, unless it has moved with the name."""
    module, indent = module_of(statement), indent_of(statement)
    line = cst.ensure_type(cst.parse_statement(text_of(statement)), cst.SimpleStatementLine)
    parsed = line.body[0]
    assert isinstance(parsed, cst.Import | cst.ImportFrom) and not isinstance(parsed.names, cst.ImportStar)
    gaps: list[cst.BaseParenthesizableWhitespace | None] = [
        name.comma.whitespace_after if isinstance(name.comma, cst.Comma) else None for name in parsed.names
    ]
    if isinstance(parsed, cst.ImportFrom) and parsed.rpar and not isinstance(gaps[-1], cst.ParenthesizedWhitespace):
        gaps[-1] = parsed.rpar.whitespace_before
    kept = [
        (name, gap)
        for alias, name, gap in zip(statement.names, parsed.names, gaps, strict=True)
        if alias not in dropped
    ]
    entries = _with_added(kept, added, [alias.name for alias in statement.names])
    if isinstance(parsed, cst.Import):
        text = code(
            parsed.with_changes(names=[name.with_changes(comma=cst.MaybeSentinel.DEFAULT) for name, _ in entries])
        )
    else:
        is_vertical = parsed.lpar is not None and all(isinstance(gap, cst.ParenthesizedWhitespace) for gap in gaps)
        text = code(_laid_out(module, parsed, entries, indent, is_vertical or "#" in text_of(statement)))
    lost = [
        comment for comment in comments_in(text_of(statement)) if comment not in text and comment not in moved_comments
    ]
    if not lost or not stands_alone(statement):
        return replace_node(statement, text)
    comment = trailing_comment(statement)
    lines = [indent + line for line in (*lost, text + (comment and "  " + comment))]
    return replace_lines(module, statement.lineno, last_line(statement), lines, None)


def _with_added(entries: list[Entry], added: Sequence[Import], old_names: list[str]) -> list[Entry]:
    """In order, if the names were in order."""
    entries = entries + [(_alias(wanted.name or "", wanted.alias), None) for wanted in added]
    orders: tuple[Callable[[str], tuple[int, str]], ...] = (name_order, lambda name: (0, name.lower()))
    for order in orders if added else ():
        if old_names == sorted(old_names, key=order):
            return sorted(entries, key=lambda entry: order(code(entry[0].name)))
    return entries


def _laid_out(
    module: Module, statement: cst.ImportFrom, entries: Sequence[Entry], indent: str, one_per_line: bool
) -> cst.ImportFrom:
    space = cst.SimpleWhitespace(" ")
    names = [name.with_changes(comma=cst.MaybeSentinel.DEFAULT) for name, _ in entries]
    flat = statement.with_changes(names=names, lpar=None, rpar=None, whitespace_after_import=space)
    if not one_per_line and len(indent + code(flat)) <= module.fact(line_limit):
        return flat
    inner = indent + module.fact(indent_step)
    indents = [*[inner] * (len(entries) - 1), indent]
    return flat.with_changes(
        lpar=cst.LeftParen(_new_line(inner, statement.lpar.whitespace_after if statement.lpar else None)),
        names=[
            name.with_changes(comma=cst.Comma(whitespace_after=_new_line(next_indent, gap)))
            for (name, gap), next_indent in zip(entries, indents, strict=True)
        ],
        rpar=cst.RightParen(),
    )


def _new_line(indent: str, like: cst.BaseParenthesizableWhitespace | None) -> cst.ParenthesizedWhitespace:
    """A line break inside brackets. It keeps the comments of `like`."""
    base = like if isinstance(like, cst.ParenthesizedWhitespace) else cst.ParenthesizedWhitespace()
    return base.with_changes(indent=False, last_line=cst.SimpleWhitespace(indent))


def _alias(name: str, alias: str | None) -> cst.ImportAlias:
    return cst.ImportAlias(_dotted(name), cst.AsName(cst.Name(alias)) if alias else None)


def _dotted(name: str) -> cst.Name | cst.Attribute:
    owner, _, last = name.rpartition(".")
    return cst.Attribute(_dotted(owner), cst.Name(last)) if owner else cst.Name(last)
