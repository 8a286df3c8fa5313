"""A change that is put together from edits which may lie inside one another.

Each patch is a function of its own text, as the patches inside it have left it. So a block can be moved or indented
while a call in it loses an argument and a string in that call is edited.
"""

import ast
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import libcst as cst

from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import ancestors, first_line, last_line, module_of, span, statement_of, text_of
from dagfix.project.source import Source
from dagfix.rewrite.edit.lines import comments_above, comments_in, remove_statement
from dagfix.rewrite.edit.splice import splice, trimmed
from dagfix.rewrite.engine.change import Edit, Freed, Import
from dagfix.rewrite.engine.codemod import Blocked

Make = Callable[[str], str]
Range = tuple[Path, int, int]


@dataclass(frozen=True, eq=False)
class _Patch:
    start: int
    end: int
    make: Make
    blank_lines: int | None = None


@dataclass(frozen=True)
class _Hold(Edit):
    """Changes nothing, and equals no edit of another change."""

    holder: str = ""


def range_of(node: ast.AST) -> Range:
    return module_of(node).path, *span(node)


def lines_of(statements: Sequence[ast.stmt]) -> Range:
    """Whole lines, with the comments directly above the first."""
    module, first = module_of(statements[0]), first_line(statements[0]) - len(comments_above(statements[0]))
    return module.path, module.line_start(first), module.line_start(last_line(statements[-1]) + 1)


def line_indent(node: ast.expr | ast.stmt | ast.keyword) -> str:
    """Of the line on which the node starts."""
    return leading_space(module_of(node).lines[node.lineno - 1])


def leading_space(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]


class Draft:
    def __init__(self, sources: Mapping[Path, Source], subject: str) -> None:
        self._sources = sources
        self._subject = subject
        self._patches: defaultdict[Path, list[_Patch]] = defaultdict(list)
        self._plain: list[Edit] = []
        self._is_gone: dict[ast.AST, bool] = {}
        self.needs: list[Import] = []
        self.frees: list[Freed] = []

    def patch(self, place: Range, make: Make, blank_lines: int | None = None) -> None:
        """Of two patches of the same text, the later gets what the earlier made."""
        self._patches[place[0]].append(_Patch(*place[1:], make, blank_lines))

    def overwrite(self, place: Range, text: str) -> None:
        self.patch(place, lambda _: text)

    def append(self, node: ast.AST, text: str) -> None:
        self.patch(range_of(node), lambda old: old + text)

    def add(self, edit: Edit) -> None:
        """An edit that has nothing to do with the patches, such as one that creates a file."""
        self._plain.append(edit)

    def replace(self, node: ast.AST, text: str | Callable[[], str]) -> None:
        """What the node read counts as gone, but for the parts given to `keep`."""
        self.drop(node)
        self.patch(range_of(node), lambda _: text if isinstance(text, str) else text())

    def remove(self, statement: ast.stmt, staying: ast.expr | None = None) -> None:
        """Its comments stay behind, but for those in a part that is written again elsewhere."""
        edit = remove_statement(statement, comments_in(text_of(staying)) if staying else ())
        self.drop(statement)
        self.patch((edit.path, edit.start, edit.end), lambda _: edit.text, edit.blank_lines)

    def move(self, statements: Sequence[ast.stmt], above: ast.stmt, make: Make) -> None:
        path, start, end = source = lines_of(statements)
        self.patch(source, lambda _: "", blank_lines=0)
        removal = self._patches[path][-1]

        def moved(text: str) -> str:
            inside = [patch for patch in self._patches[path] if patch is not removal]
            return make(self._applied(path, start, end, inside)) + "\n" + text

        self.patch(lines_of([above]), moved)

    def write_above(self, node: ast.AST, lines: Sequence[str]) -> None:
        """Directly above the node's statement."""
        statement, module = statement_of(node), module_of(node)
        place = module.path, module.line_start(first_line(statement)), module.line_start(last_line(statement) + 1)
        if lines:
            self.patch(place, lambda text: "".join(f"{leading_space(text)}{line}\n" for line in lines) + text)

    def write_below(self, statement: ast.stmt, lines: Sequence[str]) -> None:
        text = "".join(f"{line_indent(statement)}{line}\n" for line in lines)
        self.patch(lines_of([statement]), lambda old: old.removesuffix("\n") + "\n" + text)

    def save_comments(self, node: ast.AST, kept: Iterable[ast.AST]) -> None:
        """Those of a replaced expression go above its statement, unless they are in a part that stays."""
        staying = Counter(comment for part in kept for comment in comments_in(text_of(part)))
        self.write_above(node, list((Counter(comments_in(text_of(node))) - staying).elements()))

    def hold(self, node: ast.AST) -> None:
        """Another change that holds the node waits for the next round, and so sees what this one did."""
        path, start, _ = range_of(node)
        self.add(_Hold(path, start, start + 1, self._sources[path].text[start], holder=self._subject))

    def drop(self, node: ast.AST) -> None:
        self._is_gone[node] = True

    def keep(self, node: ast.AST) -> str:
        """The text, so far, of a part that is written again elsewhere."""
        self._is_gone[node] = False
        return self.text(node)

    def is_gone(self, node: ast.AST) -> bool:
        return next((self._is_gone[outer] for outer in (node, *ancestors(node)) if outer in self._is_gone), False)

    def dropped(self) -> list[ast.AST]:
        return [node for node, is_gone in self._is_gone.items() if is_gone]

    def text(self, node: ast.AST) -> str:
        path, start, end = range_of(node)
        return self._applied(path, start, end, self._patches[path])

    def edits(self) -> tuple[Edit, ...]:
        edits = []
        for path, patches in list(self._patches.items()):
            for patch, new in self._outermost(path, patches):
                old = self._sources[path].text[patch.start : patch.end]
                edit = Edit(path, patch.start, patch.end, new, patch.blank_lines)
                edits.append(trimmed(edit, old) if patch.blank_lines is None else edit)
        plain = [edit for edit in self._plain if not any(_overlap(edit, other) for other in edits)]
        return (*edits, *plain)

    def _applied(self, path: Path, start: int, end: int, patches: list[_Patch]) -> str:
        made = self._outermost(path, [one for one in patches if start <= one.start and one.end <= end])
        edits = [Edit(path, patch.start - start, patch.end - start, new, patch.blank_lines) for patch, new in made]
        return splice(self._sources[path].text[start:end], edits)

    def _outermost(self, path: Path, patches: list[_Patch]) -> list[tuple[_Patch, str]]:
        found: list[_Patch] = []
        for patch in sorted(patches, key=lambda patch: (-patch.start, patch.end))[::-1]:
            if not found or patch.start >= found[-1].end:
                found.append(patch)
            elif patch.end > found[-1].end:
                raise self._blocked("two of the edits that it needs get in each other's way", path, patch)
        return [(patch, self._made(path, patch, [other for other in patches if other is not patch])) for patch in found]

    def _made(self, path: Path, patch: _Patch, others: list[_Patch]) -> str:
        try:
            return patch.make(self._applied(path, patch.start, patch.end, others))
        except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError) as error:
            raise self._blocked("libcst cannot rebuild the code", path, patch) from error

    def _blocked(self, reason: str, path: Path, patch: _Patch) -> Blocked:
        return Blocked(Obstacle(reason, path, self._sources[path].text.count("\n", 0, patch.start) + 1))


def _overlap(one: Edit, other: Edit) -> bool:
    return one.path == other.path and one.start < other.end and other.start < one.end
