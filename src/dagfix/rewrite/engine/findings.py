"""Collects each slow pattern's outcome over the rounds, with lines as they are on disk."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import last_line
from dagfix.project.matching import line_map
from dagfix.project.source import Source
from dagfix.rewrite.engine.change import Advice, Change, Review, Skip
from dagfix.rewrite.engine.outcome import Finding

Preview = Callable[[], list[tuple[Source, Source]]]


class Findings:
    """What a codemod leaves counts as of its last round; what it changed counts from every round."""

    def __init__(self, project: Project) -> None:
        self._layout = project.layout
        self._original = self._current = project.sources
        self._modules = self._first_modules = project.modules
        self._codemod = ""
        self._applied: list[Finding] = []
        self._open: dict[str, list[Finding]] = {}
        self._advice: dict[str, list[Advice]] = {}
        self._matches: dict[Path, tuple[Source, Callable[[int], int]]] = {}

    def start_round(self, codemod: str, project: Project) -> None:
        self._codemod, self._current, self._modules = codemod, project.sources, project.modules
        self._open[codemod] = []
        self._advice[codemod] = [advice for advice in self._advice.get(codemod, ()) if advice.lasts]

    def applied(self, change: Change, preview: Preview) -> None:
        self._applied.append(self._of_change(change, preview, applied=True))

    def refused(self, change: Change, preview: Preview, is_declined: bool) -> None:
        self._open[self._codemod].append(
            replace(self._of_change(change, preview, applied=False), is_declined=is_declined)
        )

    def left(self, skip: Skip) -> None:
        if self._is_in_a_new_function(skip.path, skip.line):
            return  # the change that wrote the function is this pattern's outcome
        where = ""
        if skip.blocker and skip.blocker != (skip.path, skip.line):
            where = f"see {self._layout.relative(skip.blocker[0])}:{self._line_on_disk(*skip.blocker)}"
        detail = "; ".join(filter(None, (where, skip.cure)))
        place = skip.path, self._line_on_disk(skip.path, skip.line), skip.column
        review = self._on_disk(skip.review)
        finding = Finding(
            self._codemod,
            *place,
            skip.subject,
            "left",
            skip.title,
            skip.reason,
            detail,
            review=review,
            stake=skip.costs,
        )
        self._open[self._codemod].append(finding)

    def advise(self, advice: Advice) -> None:
        if all(advice.text != given.text for given in self._advice[self._codemod]):
            self._advice[self._codemod].append(advice)

    def all(self) -> tuple[Finding, ...]:
        found = [*self._applied, *(finding for findings in self._open.values() for finding in findings)]
        return tuple(sorted(found, key=lambda finding: (finding.path, finding.line, finding.column)))

    def advice(self) -> tuple[Advice, ...]:
        return tuple(advice for given in self._advice.values() for advice in given)

    def _of_change(self, change: Change, preview: Preview, applied: bool) -> Finding:
        return Finding(
            self._codemod,
            change.path,
            self._line_on_disk(change.path, change.line),
            change.column,
            change.subject,
            "decision" if change.caveat else "fixed",
            change.title,
            change.caveat,
            change=change,
            applied=applied,
            preview=preview,
            review=self._on_disk(change.review),
            stake=change.saves,
        )

    def _is_in_a_new_function(self, path: Path, line: int) -> bool:
        old, new = self._first_modules.get(path), self._modules.get(path)
        if old is None or new is None or old is new:
            return False
        around = {function.name for function in new.functions if function.lineno <= line <= last_line(function)}
        return bool(around - {function.name for function in old.functions})

    def _on_disk(self, reviews: tuple[Review, ...]) -> tuple[Review, ...]:
        found = {review._replace(line=self._line_on_disk(review.path, review.line)) for review in reviews}
        return tuple(sorted(found, key=lambda review: (review.path, review.line, review.reason)))

    def _line_on_disk(self, path: Path, line: int) -> int:
        """A line that dagfix wrote maps to the place where it was put."""
        old, new = self._original.get(path), self._current.get(path)
        if old is None or new is None or old is new:
            return line
        if path not in self._matches or self._matches[path][0] is not new:
            self._matches[path] = new, line_map(new.text, old.text)
        return self._matches[path][1](line)
