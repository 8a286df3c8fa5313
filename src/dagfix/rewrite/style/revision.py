"""A file before and after the codemods."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dagfix.analysis.python.module import Module, parse_module
from dagfix.project.matching import LineMatcher
from dagfix.project.source import Source
from dagfix.project.style import Style
from dagfix.rewrite.edit.splice import splice
from dagfix.rewrite.engine.change import Edit


@dataclass(frozen=True)
class Revision:
    before: Module
    """Empty for a new file."""
    after: Module
    style: Style

    @property
    def path(self) -> Path:
        return self.after.path

    @cached_property
    def changed_lines(self) -> dict[int, list[str]]:
        """The number of each line that is new, with the old lines that stood in the place of its run."""
        old = self.before.lines
        return {
            number: old[old_start:old_end]
            for tag, old_start, old_end, start, end in LineMatcher(old, self.after.lines).get_opcodes()
            if tag != "equal"
            for number in range(start + 1, end + 1)
        }

    def with_text(self, text: str) -> "Revision":
        """Style is never worth a file that does not parse."""
        module = parse_module(Source(self.path, text)) if text != self.after.text else None
        return Revision(self.before, module, self.style) if isinstance(module, Module) else self

    def with_edits(self, edits: Iterable[Edit]) -> "Revision":
        """Of two that overlap, the first in the file."""
        made: list[Edit] = []
        for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
            if not made or made[-1].end <= edit.start:
                made.append(edit)
        return self.with_text(splice(self.after.text, made)) if made else self
