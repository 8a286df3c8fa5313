"""The editor: what a codemod may do to the code, said with `ast` nodes for the old and libcst nodes for the new."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    ancestors,
    block_of,
    column_of,
    first_line,
    last_line,
    module_of,
    parent,
    span,
    statement_of,
    string_value,
    symbol_of,
    text_of,
)
from dagfix.project.source import Source
from dagfix.rewrite.edit import build, lines, strings
from dagfix.rewrite.edit.brackets import Brackets
from dagfix.rewrite.edit.build import Block, Expression, Operand, Statement
from dagfix.rewrite.edit.free_names import FreeNames
from dagfix.rewrite.edit.items import ItemEdits, Position, owner_of
from dagfix.rewrite.edit.lazy import cst
from dagfix.rewrite.edit.patches import Layer, Make, Patches, Place, Span, extent
from dagfix.rewrite.edit.printer import Kept, Printer, Spot, expression_at, spot_of
from dagfix.rewrite.edit.splice import trimmed
from dagfix.rewrite.engine.change import Change, Edit, Freed, Import
from dagfix.rewrite.engine.codemod import Blocked, change_at
from dagfix.rewrite.imports.requests import freed_by, position_of


@dataclass(frozen=True)
class _Exclusive(Edit):
    """Equals no edit of another change, so two changes of the same code are made one after the other."""

    editor: object = None


class Editor:
    """Gathers one change. Edits may lie inside one another and come in any order.

    No comment is lost: one whose code goes is written above it. An import goes with the last code that used it.
    What cannot be written raises `Blocked`, at the latest in `change`.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.needs: list[Import] = []
        self.frees: list[Freed] = []
        self._files: dict[Path, Patches] = {}
        self._printer = Printer()
        self._items: dict[ast.AST, ItemEdits] = {}
        self._strings: dict[ast.expr, list[strings.Replacement]] = {}
        self._dropped: dict[ast.AST, None] = {}
        self._renamed: list[ast.AST] = []
        self._replaced: set[ast.AST] = set()
        self._kept: set[ast.AST] = set()
        self._removed: dict[ast.stmt, None] = {}
        self._has_neighbour: set[ast.stmt] = set()
        self._shared: list[Callable[[], Edit]] = []
        self._held: list[ast.AST] = []

    # Old code in new nodes

    def keep(self, node: ast.expr) -> Expression:
        """The expression with every edit inside it. A replacement of the node itself shows only if it came first."""
        if node not in self._replaced:
            self._kept.add(node)
        patches = self._patches(node)
        place = patches.place(_checked_span(node), Layer.EXPRESSION)
        if around := lines.wrapping_parentheses(node):
            return self._printer.stand_in(
                Kept(lambda: patches.text(place, around), lines.indent_of(statement_of(node)), 0)
            )
        return self._printer.stand_in(Kept(lambda: patches.text(place), lines.line_indent(node), column_of(node) - 1))

    def keep_statements(self, statements: Sequence[ast.stmt]) -> Statement:
        """Neighbouring statements, with every edit inside them."""
        return self._keep_lines(statements, first_line(statements[0]))

    def aside(self) -> Editor:
        """For a second version of some code: its edits show only in what it keeps, which this editor can write."""
        other = Editor(self.project)
        other._printer, other.needs = self._printer, self.needs
        return other

    def take(self, statements: Sequence[ast.stmt]) -> Statement:
        """Cuts neighbouring statements, with the comments above them, to be inserted elsewhere."""
        first = first_line(statements[0]) - len(lines.comments_above(statements[0]))
        kept, module = self._keep_lines(statements, first), module_of(statements[0])
        self._removed.update(dict.fromkeys(statements))
        self._patch_block(
            statements,
            lambda _: [lines.replace_lines(module, first, last_line(statements[-1]), self._filler(statements[-1]))],
        )
        return kept

    def _keep_lines(self, statements: Sequence[ast.stmt], first: int) -> Statement:
        for statement in statements[0], statements[-1]:
            _check_stands_alone(statement)
        module, patches = module_of(statements[0]), self._patches(statements[0])
        place = patches.place(extent(statements[0], statements[-1]), Layer.BLOCK)
        whole = module.line_start(first), module.line_start(last_line(statements[-1]) + 1)
        self._kept.update(statements)
        kept = Kept(lambda: patches.text(place, whole), lines.indent_of(statements[0]), None)
        return build.statement(self._printer.stand_in(kept))

    def drop(self, node: ast.AST) -> None:
        """Says that another edit will remove the node, so that it counts as gone already."""
        self._dropped[node] = None

    def is_gone(self, node: ast.AST) -> bool:
        """It lies in code that was replaced or removed, and in no part of that which was kept."""
        for outer in (node, *ancestors(node)):
            if outer in self._dropped and isinstance(outer, ast.stmt):
                return True
            if outer in self._kept or outer in self._dropped:
                return outer not in self._kept
        return False

    def gone_reads(self) -> list[ast.Name]:
        names = (node for dropped in self._dropped for node in ast.walk(dropped) if isinstance(node, ast.Name))
        return [name for name in dict.fromkeys(names) if isinstance(name.ctx, ast.Load) and self.is_gone(name)]

    # Expressions

    def replace(self, node: ast.expr | ast.stmt, *new: Operand | Statement) -> None:
        """An expression by an expression, or a statement by statements. A string joins the f-string around it."""
        self._dropped[node] = None
        self._replaced.add(node)
        if isinstance(node, ast.stmt):
            self._replace_statement(node, new)  # type: ignore[arg-type]
            return
        (value,), field = map(build.name, new), parent(node)  # type: ignore[arg-type]
        if isinstance(field, ast.FormattedValue) and (parts := strings.inlined(field, value)) is not None:
            self._edit_string(field, 0, 1, parts)
            return
        self.replace_operands([node], value)

    def replace_operands(self, operands: Sequence[ast.expr], new: Expression) -> None:
        """Neighbours in a chain of one operator, such as `b + c` in `a + b + c`, with no parentheses between them."""
        self._dropped.update(dict.fromkeys(operands))
        self._replaced.update(operands)
        first, where = operands[0], (_checked_span(operands[0])[0], _checked_span(operands[-1])[1])

        def make(place: Place) -> Iterator[Edit]:
            yield Edit(place.path, *where, expression_at(first, self._printer.expression(new, spot_of(first))))

        self._patch(first, where, Layer.EXPRESSION, make)

    def rename(self, node: ast.AST, name: str) -> None:
        """A name, an attribute's last part, a keyword, a parameter or a dict's key. Its other uses are not renamed."""
        if (key := string_value(node)) is not None:
            self._edit_string(node, 0, len(key), [name])
            return
        start, end = _checked_span(node)
        if isinstance(node, ast.Attribute):
            start = end - len(node.attr)
        elif isinstance(node, ast.keyword | ast.arg):
            end = start + len(node.arg or "")
        else:
            self._renamed.append(node)
        self._patch(node, (start, end), Layer.INSIDE, lambda place: [Edit(place.path, start, end, name)])

    def edit_string(self, node: ast.Constant, start: int, end: int, text: str) -> None:
        """Replaces `node.value[start:end]`. The node may be a part of an f-string."""
        self._edit_string(node, start, end, [text])

    def _edit_string(self, part: ast.AST, start: int, end: int, new: Sequence[str | Expression]) -> None:
        whole, offset = strings.offset_of(part)

        def print_field(node: Expression, quote: str) -> str:
            return self._printer.expression(node, Spot(module_of(whole), taken_quote=quote))

        def rewritten(text: str) -> str:
            return strings.edited(whole, text, self._strings[whole], print_field)

        if whole not in self._strings:
            self._rewrite(whole, _checked_span(whole), rewritten)
        self._strings.setdefault(whole, []).append(strings.Replacement(offset + start, offset + end, new))

    def edit_text(self, path: Path, start: int, end: int, text: str) -> None:
        """By offsets in the file: for a template, or an `.airflowignore`. A file that does not exist is created."""
        self._file(path).add((start, end), Layer.INSIDE, lambda _: [Edit(path, start, end, text)])

    # Arguments, entries and parameters

    def add_keyword(self, call: ast.expr, name: str, value: Operand, after: ast.AST | None = None) -> None:
        """Last, unless `after` is one of its arguments. A bare decorator gets its parentheses."""
        given = call.keywords if isinstance(call, ast.Call) else []
        equals = " = " if given and re.match(r"\w+ = ", text_of(given[0])) else "="
        self._add(call, owner_of(after)[1] + 1 if after else "keyword", name + equals, value)

    def has_added(self, owner: ast.AST) -> bool:
        return owner in self._items and bool(self._items[owner].added)

    def add_entry(self, mapping: ast.Dict, key: str, value: Operand) -> None:
        own = next((text_of(one)[-1] for one in mapping.keys if one and string_value(one)), None)
        written = self._printer.expression(build.literal(key), replace(spot_of(mapping), quote=own))
        self._add(mapping, len(mapping.keys), written + ": ", value)

    def add_item(self, owner: ast.expr, value: Operand, position: int | None = None) -> None:
        """An element or a positional argument: the last, or before the old item at `position`."""
        self._add(owner, "positional" if position is None else position, "", value)

    def add_parameter(
        self,
        function: Function,
        position: int,
        name: str,
        annotation: Operand | None = None,
        default: Operand | None = None,
    ) -> None:
        """Before the old parameter at `position`. It has an annotation or a default, not both."""
        self._add(
            function,
            position,
            f"{name}: " if annotation else f"{name}=" if default else "",
            annotation or default or name,
        )

    def add_context(self, before: ast.withitem, manager: Operand) -> None:
        """`with manager, before:`."""
        node = before.context_expr

        def make(place: Place) -> Iterator[Edit]:
            yield Edit(
                place.path,
                span(node)[0],
                span(node)[0],
                self._printer.expression(build.name(manager), spot_of(node)) + ", ",
            )

        self._patch(node, span(node), Layer.BESIDE, make)

    def _add(self, owner: ast.AST, position: Position, lead: str, value: Operand) -> None:
        def printed(indent: str) -> str:
            spot = replace(spot_of(owner), indent=indent, column=len(indent + lead), quote=None)
            text = self._printer.expression(build.name(value), spot)
            return lead + spot.enclosed(text, f"f({'x=' * bool(lead)}", ")")

        self._item_edits(owner).added.append((position, printed))

    def _item_edits(self, owner: ast.AST) -> ItemEdits:
        def rewritten(text: str) -> str:
            if isinstance(owner, Function):
                brackets = Brackets.of_parameters(text)
            else:
                brackets = Brackets.of_expression(text + "()" * isinstance(owner, ast.Name | ast.Attribute))
            return self._items[owner].apply(brackets, spot_of(owner))

        if owner not in self._items:
            self._items[owner] = ItemEdits()
            where = (span(owner)[0], extent(owner.body[0])[0]) if isinstance(owner, Function) else _checked_span(owner)
            self._rewrite(owner, where, rewritten)
        return self._items[owner]

    def remove(self, node: ast.AST) -> None:
        """A statement, a decorator, an argument, a parameter, an element, or an entry by its key or its value."""
        if isinstance(node, ast.stmt):
            self._dropped[node] = self._removed[node] = None
            self._patch(node, extent(node), Layer.STATEMENT, lambda _: [lines.removal(node, self._filler(node))])
        elif node in getattr(parent(node), "decorator_list", ()):
            self._dropped[node] = None
            edit = lines.replace_lines(module_of(node), first_line(node), last_line(node), [], None)
            self._patch(node, span(node), Layer.STATEMENT, lambda _: [edit])
        else:
            owner, index, parts = owner_of(node)
            self._dropped.update(dict.fromkeys(parts))
            self._item_edits(owner).removed.add(index)

    # Statements

    def insert_above(self, statement: ast.stmt, *new: Statement) -> None:
        """Comments alone go directly above it; code goes above its comments."""
        is_note = all(isinstance(line, cst.EmptyLine) for line in new)
        self._insert(statement, first_line(statement) - (0 if is_note else len(lines.comments_above(statement))), new)

    def decorate(self, function: Function, decorator: Expression) -> None:
        """Above its other decorators."""
        module, line = module_of(function), first_line(function)

        def make(_: Place) -> list[Edit]:
            text = f"{lines.indent_of(function)}@{self._printer.expression(decorator, Spot(module))}"
            return [lines.replace_lines(module, line, line - 1, [text], None)]

        self._patch(function, extent(function), Layer.BESIDE, make)

    def insert_below(self, statement: ast.stmt, *new: Statement) -> None:
        self._insert(statement, last_line(statement) + 1, new)

    def _insert(self, statement: ast.stmt, line: int, new: Sequence[Statement]) -> None:
        _check_stands_alone(statement)
        if not all(isinstance(one, cst.EmptyLine) for one in new):
            self._has_neighbour.add(statement)
        if new:
            self._patch(
                statement, extent(statement), Layer.BESIDE, lambda _: [self._lines(statement, line, line - 1, new)]
            )

    def insert_first(self, function: Function, *new: Statement) -> None:
        """At the start of its body, after the docstring and the imports."""

        def make(_: Place) -> list[Edit]:
            text = self._printer.statements(new, Spot(module_of(function), lines.body_indent(function)))
            return lines.insert_in_body(function, lines.opening_statements(function), text.split("\n"))

        self._has_neighbour.add(function.body[0])
        self._patch(function, (span(function)[0] + 1, span(function)[1]), Layer.BESIDE, make)

    def append(self, path: Path, *new: Statement) -> None:
        """At the end of a Python file, which is created if need be. Changes that append the same code share it."""
        end, spot = len(self._file(path).source.text), Spot(self.project.modules.get(path))
        self._shared.append(lambda: Edit(path, end, end, self._printer.statements(new, spot) + "\n", blank_lines=2))

    def enclose(self, statements: Sequence[ast.stmt], block: Block) -> None:
        """Makes neighbouring statements the body of a new `with` or `def`, after any body that it has."""
        first, last = first_line(statements[0]), last_line(statements[-1])
        body = block.body.with_changes(body=[*block.body.body, self.keep_statements(statements)])
        whole = block.with_changes(body=body)
        self._patch_block(statements, lambda _: [self._lines(statements[0], first, last, [whole])])

    def _replace_statement(self, statement: ast.stmt, new: Sequence[Statement]) -> None:
        def make(place: Place) -> Iterator[Edit]:
            if len(new) == 1 and isinstance(new[0], cst.SimpleStatementLine) and not new[0].trailing_whitespace.comment:
                text = self._printer.statements(new, Spot(module_of(statement), lines.indent_of(statement)))
                yield Edit(place.path, *place.span, text.lstrip(" \t"))
            else:
                _check_stands_alone(statement)
                yield self._lines(statement, first_line(statement), last_line(statement), new)

        self._patch(statement, extent(statement), Layer.STATEMENT, make)

    def _lines(self, beside: ast.stmt, first: int, last: int, new: Sequence[Statement]) -> Edit:
        """A definition is set off by blank lines, with the comments above the lines that it replaces."""
        module, indent = module_of(beside), lines.indent_of(beside)
        text = self._printer.statements(new, Spot(module, indent)).split("\n")
        if not any(isinstance(one, cst.FunctionDef | cst.ClassDef) for one in new):
            return lines.replace_lines(module, first, last, text, None)
        top = first - len(lines.comments_above(beside)) if first <= last else first
        return lines.replace_lines(module, top, last, [*module.lines[top - 1 : first - 1], *text], 1 if indent else 2)

    def _filler(self, statement: ast.stmt) -> list[str]:
        """`pass`, in the place of the last statement of a block that would be empty."""
        block, indent = block_of(statement), lines.indent_of(statement)
        is_emptied = all(other in self._removed and other not in self._has_neighbour for other in block)
        return [indent + "pass"] if is_emptied and statement is block[-1] and indent else []

    # Imports

    def need(self, near: ast.AST, module: str, name: str | None = None, also_from: Collection[str] = ()) -> Expression:
        """How code at `near` spells `module.name`, which is imported unless it is already, maybe from `also_from`."""
        wanted = Import(module_of(near).path, module, name)
        spelling, missing = self.project.fact(FreeNames).spelling(near, wanted, also_from)
        self.needs += [missing] if missing else []
        return build.name(spelling)

    def add_import_beside(self, alias: ast.alias, module: str, name: str | None, as_name: str | None = None) -> None:
        """In the same block, wherever that is. With no name: `import module`."""
        self.needs.append(Import(module_of(alias).path, module, name, as_name, beside=position_of(alias)))

    def remove_import(self, alias: ast.alias) -> None:
        symbol = symbol_of(alias)
        self.frees.append(Freed(module_of(alias).path, symbol.name if symbol else "*", True, position_of(alias)))

    def repoint_import(self, alias: ast.alias, module: str, name: str | None, as_name: str | None = None) -> None:
        """Another import takes its place. The uses of its name are not renamed."""
        self.remove_import(alias)
        self.add_import_beside(alias, module, name, as_name)

    # The result

    def hold(self, node: ast.AST) -> None:
        """Another change that holds the node waits for the next round, and so sees what this one did."""
        self._held.append(node)

    def change(self, node: ast.AST, subject: str, title: str, **parts: Any) -> Change:
        """`parts` are the other fields of `Change`."""
        edits = self._edits()
        if self._save_comments(edits):
            edits = self._edits()
        for held in self._held:
            path, start = module_of(held).path, span(held)[0]
            if not any(edit.path == path and edit.start <= start < edit.end for edit in edits):
                edits.append(_Exclusive(path, start, start + 1, text_of(held)[0], editor=object()))
        needs, frees = (
            dict.fromkeys(self.needs),
            dict.fromkeys([*self.frees, *freed_by([*self.gone_reads(), *self._renamed])]),
        )
        return change_at(node, subject, title, edits=tuple(edits), needs=tuple(needs), frees=tuple(frees), **parts)

    def _edits(self) -> list[Edit]:
        edits = dict.fromkeys(edit for patches in self._files.values() for edit in patches.edits())
        own = [_Exclusive(**vars(edit), editor=object()) if edit.start < edit.end else edit for edit in edits]
        return [*own, *(make() for make in self._shared)]

    def _save_comments(self, edits: Sequence[Edit]) -> bool:
        """Writes those that the edits would lose above the code that held them. False if there are none."""
        dropped = {
            node: found for node in sorted(self._dropped, key=_outer_first) if (found := lines.comments_of(node))
        }
        if not dropped:
            return False
        old = "\n".join(self._files[edit.path].source.text[edit.start : edit.end] for edit in edits)
        new = "\n".join(edit.text for edit in edits)
        lost = Counter({one: old.count(one) - new.count(one) for found in dropped.values() for one in found})
        for node, comments in dropped.items():
            if saved := list((Counter(comments) & lost).elements()):
                lost -= Counter(saved)
                self._write_above(node, saved)
        return True

    def _write_above(self, node: ast.AST, comments: Sequence[str]) -> None:
        holder, edit = lines.comments_written_above(node, comments)
        self._patch(holder, extent(holder), Layer.BESIDE, lambda _: [edit])

    def _rewrite(self, node: ast.AST, where: Span, rewritten: Callable[[str], str]) -> None:
        """Claims only what differs, so that a change to another part does not have to wait. An f-string is one part."""
        patches = self._patches(node)

        def make(place: Place) -> Iterator[Edit]:
            edit = Edit(place.path, *where, rewritten(patches.text(place)))
            yield edit if isinstance(node, ast.JoinedStr) else trimmed(edit, patches.source.text[slice(*where)])

        self._patch(node, where, Layer.INSIDE, make)

    def _patch_block(self, statements: Sequence[ast.stmt], make: Make) -> None:
        self._patch(statements[0], extent(statements[0], statements[-1]), Layer.BLOCK, make)

    def _patch(self, node: ast.AST, where: Span, layer: Layer, make: Make) -> None:
        def checked(place: Place) -> Iterable[Edit]:
            try:
                return list(make(place))
            except (ValueError, SyntaxError, RecursionError, cst.ParserSyntaxError) as error:
                raise Blocked.at(node, "the new code cannot be written in this place", _BY_HAND) from error

        self._patches(node).add(where, layer, checked)

    def _patches(self, node: ast.AST) -> Patches:
        return self._file(module_of(node).path)

    def _file(self, path: Path) -> Patches:
        if path not in self._files:
            self._files[path] = Patches(self.project.sources.get(path) or Source(path, ""))
        return self._files[path]


_BY_HAND = "give the value a name of its own first"


def _outer_first(node: ast.AST) -> tuple[int, int]:
    return span(node)[0], -span(node)[1]


def _check_stands_alone(statement: ast.stmt) -> None:
    if not lines.stands_alone(statement):
        raise Blocked.at(statement, "the statement shares its line with another", "give it a line of its own")


def _checked_span(node: ast.AST) -> Span:
    """Before 3.12, Python gives wrong positions inside some f-strings."""
    if isinstance(node, ast.expr) and any(isinstance(outer, ast.JoinedStr) for outer in ancestors(node)):
        try:
            is_right = ast.unparse(ast.parse(f"({text_of(node)})", mode="eval")) == ast.unparse(node)
        except (SyntaxError, IndexError, UnicodeError):
            is_right = False
        if not is_right:
            raise Blocked.at(statement_of(node), "it stands in an f-string of several lines", _BY_HAND)
    return span(node)
