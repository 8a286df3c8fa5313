"""Takes from an installed tool what it wants of the changed lines, and nothing that it wanted before."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from dagfix.analysis.python.module import Module
from dagfix.project.matching import LineMatcher
from dagfix.rewrite.edit.lines import replace_lines
from dagfix.rewrite.engine.change import Edit
from dagfix.rewrite.style.complaints import added
from dagfix.rewrite.style.revision import Revision
from dagfix.rewrite.style.suppressions import with_noqa
from dagfix.rewrite.style.tools import RuffFinding, Tools

# Rules about layout and comments. The fixes of others could undo a change, or alter what the code does.
_LAYOUT_RULES = re.compile(r"(I00|Q00|COM8|E[23]|W[23]|D[24]|RUF100|F541|ISC001|PIE790|UP034|UP037)\d*")
_MAX_ROUNDS = 4


def formatted(revision: Revision, tools: Tools) -> Revision:
    formatter = revision.style.formatter
    if formatter is None:
        return revision
    return _filtered(revision, lambda text: tools.formatted(formatter, revision.path, text), formatter.is_declared)


def sorted_by_isort(revision: Revision, tools: Tools) -> Revision:
    sorter = revision.style.import_sorter
    if sorter is None or sorter.tool != "isort":
        return revision
    return _filtered(revision, lambda text: tools.sorted_by_isort(sorter, revision.path, text), in_part=False)


def _filtered(revision: Revision, tool: Callable[[str], str | None], in_part: bool) -> Revision:
    """All that the tool does, if the file passed before. Otherwise, `in_part`, what it does to changed lines."""
    before, output = revision.before, tool(revision.after.text)
    if output is None or output == revision.after.text or _ignored_lines(output) != _ignored_lines(revision.after.text):
        return revision
    if not before.text or tool(before.text) == before.text:
        return revision.with_text(output)
    result = revision.with_edits(_on_changed_lines(revision, output)) if in_part else revision
    return result if ast.dump(result.after.tree) == ast.dump(revision.after.tree) else revision


def _ignored_lines(text: str) -> list[str]:
    """Those that tell dagfix to leave them, which would mean something else if they were broken."""
    return sorted(line.strip() for line in text.split("\n") if "# dagfix: ignore" in line)


def _on_changed_lines(revision: Revision, output: str) -> Iterator[Edit]:
    module, lines, changed = revision.after, output.split("\n"), revision.changed_lines
    moved = {line.strip() for line in revision.before.lines}
    for tag, start, end, new_start, new_end in LineMatcher(module.lines, lines).get_opcodes():
        numbers = range(start + 1, end + 1) if start < end else (start, start + 1)
        is_new = any(line.strip() not in moved for line in module.lines[max(start - (start == end), 0) : end])
        if tag != "equal" and is_new and all(number in changed for number in numbers):
            yield replace_lines(module, start + 1, end, lines[new_start:new_end], None)


class Ruff:
    """For one file."""

    def __init__(self, revision: Revision, tools: Tools) -> None:
        self._tools = tools
        self._known: dict[str, list[RuffFinding] | None] = {}
        self.is_asked = self._findings(revision, revision.after) is not None

    def satisfied(self, revision: Revision) -> Revision:
        """Mends the layout that it newly faults, and suppresses the rest."""
        for _ in range(_MAX_ROUNDS if self.is_asked else 0):
            new = self._new_findings(revision)
            fixes = [edit for found in new if (edit := _fix(revision, found))]
            codes: defaultdict[int, set[str]] = defaultdict(set)
            for found in new:
                codes[found.noqa_line].add(found.code)
            mended = revision.with_edits(fixes) if fixes else with_noqa(revision, codes)
            if mended is revision:
                break
            revision = mended
        return revision

    def _new_findings(self, revision: Revision) -> list[RuffFinding]:
        found = self._findings(revision, revision.after)
        old = self._findings(revision, revision.before) if found and revision.before.text else []

        def is_on_new_line(one: RuffFinding) -> bool:
            return any(number in revision.changed_lines for number in range(one.line, one.last_line + 1))

        return added(old or [], found or [], lambda one: (one.code, re.sub(r"\d+", "", one.message)), is_on_new_line)

    def _findings(self, revision: Revision, module: Module) -> list[RuffFinding] | None:
        style = revision.style
        if style.ruff and module.text not in self._known:
            self._known[module.text] = self._tools.findings(style.ruff, style.import_sorter, module.path, module.text)
        return self._known.get(module.text)


def _fix(revision: Revision, found: RuffFinding) -> Edit | None:
    if len(found.safe_fix) != 1 or not _LAYOUT_RULES.fullmatch(found.code):
        return None
    module, ((start, end, text),) = revision.after, found.safe_fix
    first, last = (min(module.line_start(line) + column - 1, len(module.text)) for line, column in (start, end))
    return Edit(module.path, first, last, text)
