"""Orders the blocks of imports that a change touched, by the settings of isort or ruff, without either."""

import ast
import re
import sys
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import Path

from dagfix.analysis.python.import_graph import ImportStatement
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import block_of, first_line, last_line, module_of, parent, scope_of, text_of
from dagfix.project.style.formatters import ImportSorter, section_name
from dagfix.rewrite.edit.lines import (
    comments_above,
    indent_of,
    indent_step,
    replace_lines,
    stands_alone,
    trailing_comment,
)
from dagfix.rewrite.engine.change import Edit
from dagfix.rewrite.imports.block import run_around
from dagfix.rewrite.imports.requests import as_import, scope_names
from dagfix.rewrite.imports.statements import name_order
from dagfix.rewrite.style.revision import Revision

Run = tuple[ImportStatement, ...]


def ordered_imports(revision: Revision, importable: Collection[Path]) -> Revision:
    """`importable` holds the project's folders, and its Python files without their suffix."""
    sorter = revision.style.import_sorter
    if sorter is None or re.search(r"isort: ?(skip|off|split)", revision.after.text):
        return revision
    return revision.with_edits(_Order(revision, sorter, importable).edits())


def _runs(module: Module) -> list[Run]:
    runs = dict.fromkeys(run_around(statement.names[0]) for statement in module.import_statements)
    return [run for run in runs if all(map(stands_alone, run))]


class _Order:
    def __init__(self, revision: Revision, sorter: ImportSorter, importable: Collection[Path]) -> None:
        self._revision = revision
        self._sorter = sorter
        self._options = sorter.options
        self._importable = importable

    def edits(self) -> Iterator[Edit]:
        """A block that these rules would have changed before is the project's business, or beyond these rules."""
        before = _runs(self._revision.before)
        old_texts = {_lines_of(run) for run in before}
        unsorted = {scope_names(scope_of(run[0])) for run in before if "\n".join(self._sorted(run)) != _lines_of(run)}
        if unsorted and not self._sorter.is_declared:
            return
        for run in _runs(self._revision.after):
            if scope_names(scope_of(run[0])) in unsorted:
                continue
            if _lines_of(run) not in old_texts:
                yield replace_lines(module_of(run[0]), run[0].lineno, last_line(run[-1]), self._sorted(run), None)
            if (gap := self._gap_below(run)) and not any(map(self._gap_below, before)):
                yield gap

    def _sorted(self, run: Run) -> list[str]:
        lines: list[str] = []
        section, glued = None, set(map(section_name, self._options.words("no_lines_before")))
        above = {one: module_of(one).lines[last_line(other) : one.lineno - 1] for other, one in pairwise(run)}
        for statement in sorted(run, key=self._key):
            comments = [line for line in above.get(statement, ()) if line.strip()]
            is_new_section = section != self._section(statement) and self._section(statement) not in glued
            if lines and (is_new_section or (comments and self._options.flag("ensure_newline_before_comments"))):
                lines.append("")
            lines += [*comments, *self._laid_out(statement)]
            section = self._section(statement)
        return lines

    def _key(self, statement: ImportStatement) -> tuple[object, ...]:
        first, sections = as_import(statement.names[0], statement), self._sorter.sections
        section, is_from = self._section(statement), isinstance(statement, ast.ImportFrom)
        dotted = first.module if self._options.flag("case_sensitive") else first.module.lower()
        module = [int(part) if part.isdigit() else part for part in re.split(r"([0-9]+)", dotted.lstrip("."))]
        order = (
            (module, is_from)
            if self._options.flag("force_sort_within_sections")
            else (is_from != self._options.flag("from_first"), module)
        )
        position = sections.index(section) if section in sections else len(sections)
        return position, -getattr(statement, "level", 0), order, name_order(first.name or "_"), first.alias or ""

    def _section(self, statement: ImportStatement) -> str:
        dotted = as_import(statement.names[0], statement).module
        top, parts = dotted.partition(".")[0], dotted.split(".")
        if not top or top == "__future__":
            return "future" if top else "localfolder"
        known = [key for key in (*self._options.values, *self._options.from_hook) if key.startswith("known_")]
        for prefix in (".".join(parts[:count]) for count in range(len(parts), 0, -1)):
            for key in known:
                if any(fnmatch(prefix, pattern) for pattern in self._options.words(key)):
                    return section_name(key.removeprefix("known_"))
        if top in sys.stdlib_module_names:
            return "stdlib"
        if self._is_first_party(parts):
            return "firstparty"
        return section_name(str(self._options.get("default_section") or "thirdparty"))

    def _is_first_party(self, parts: list[str]) -> bool:
        """isort looks for the top package alone. ruff looks for the whole path, and knows the file's own package."""
        if self._sorter.tool == "isort":
            return any(folder / parts[0] in self._importable for folder in self._sorter.source_folders)
        package = None
        for folder in self._revision.path.parents:
            if folder / "__init__" not in self._importable:
                break
            package = folder.name
        return package == parts[0] or any(
            one.joinpath(*parts) in self._importable for one in self._sorter.source_folders
        )

    def _laid_out(self, statement: ImportStatement) -> list[str]:
        module, indent, text = module_of(statement), indent_of(statement), text_of(statement)
        own = module.lines[statement.lineno - 1 : last_line(statement)]
        if (
            not isinstance(statement, ast.ImportFrom)
            or "#" in text
            or "\n".join(["", *own, ""]) in f"\n{self._revision.before.text}"
        ):
            return own
        head = f"{indent}from {as_import(statement.names[0], statement).module} import "
        names, comment = [ast.unparse(alias) for alias in statement.names], trailing_comment(statement)
        comment, limit = comment and "  " + comment, self._options.number("line_length", 79)
        if self._options.flag("force_single_line") and len(names) > 1:
            return [head + name + comment for name in names]
        was_open = text.partition("\n")[0] in self._revision.before.text and re.search(r",\s*\)$", text)
        flat = head + ", ".join(names) + comment
        is_short = len(flat) <= limit or (
            self._sorter.tool == "ruff" and "noqa" in comment and len(flat) - len(comment) <= limit
        )
        if names == ["*"] or (is_short and not (was_open and self._options.flag("split_on_trailing_comma"))):
            return [flat]
        inner = indent + module.fact(indent_step)
        if self._options.number("multi_line_output", 0) == 3:
            rows = [f"{inner}{name}," for name in names]
            rows[-1] = rows[-1] if self._options.flag("include_trailing_comma") else rows[-1][:-1]
            return [f"{head}({comment}", *rows, f"{indent})"]
        return [flat] if comment else _grid(head, names, limit, inner)

    def _gap_below(self, run: Run) -> Edit | None:
        """Sets the blank lines after imports at the top level, if they are not as the sorter wants them."""
        module, block = module_of(run[0]), block_of(run[0])
        if parent(run[0]) is not module.tree or run[-1] is block[-1]:
            return None
        following, end = block[block.index(run[-1]) + 1], last_line(run[-1])
        count = next(index for index, line in enumerate(module.lines[end:]) if line.strip())
        is_direct = first_line(following) - len(comments_above(following)) == end + count + 1
        wanted = self._options.number("lines_after_imports", -1)
        if wanted < 0:
            wanted = (
                2
                if isinstance(following, Function | ast.ClassDef) and (is_direct or self._sorter.tool == "isort")
                else 1
            )
        return replace_lines(module, end + 1, end + count, [""] * wanted, None) if wanted != count else None


def _lines_of(run: Run) -> str:
    return "\n".join(module_of(run[0]).lines[run[0].lineno - 1 : last_line(run[-1])])


def _grid(head: str, names: list[str], limit: int, inner: str) -> list[str]:
    """isort's default: as many names on a line as fit, under the first."""
    if len(names) == 1:
        return [head + "\\", inner + names[0]]
    rows = [f"{head}({names[0]}"]
    for name in names[1:]:
        if len(f"{rows[-1]}, {name},") <= limit:
            rows[-1] += f", {name}"
        else:
            rows[-1:] = [rows[-1] + ",", " " * (len(head) + 1) + name]
    return [*rows[:-1], rows[-1] + ")"]
