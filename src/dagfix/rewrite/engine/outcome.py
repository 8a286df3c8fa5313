"""What the passes ask, and what they return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Literal

from dagfix.project.source import Source
from dagfix.rewrite.engine.change import Advice, Change, Review

ChangeId = tuple[str, Path, str]
"""Codemod, path and subject."""


class Answer(Enum):
    ACCEPT = auto()
    REFUSE = auto()
    SUPPRESS = auto()
    """Refuse, and write the comment that keeps it from being offered again."""


@dataclass(frozen=True)
class Proposal:
    codemod: str
    change: Change
    preview: Callable[[], list[tuple[Source, Source]]]
    """Each file that the change edits, with all that was accepted so far: without the change and with it."""
    number: int
    known: int
    """How many changes this codemod has found so far. An accepted change can reveal more."""

    @property
    def id(self) -> ChangeId:
        return self.codemod, self.change.path, self.change.subject


Approve = Callable[[Proposal], Answer]


def accept_safe(proposal: Proposal) -> Answer:
    return Answer.ACCEPT if proposal.change.caveat is None else Answer.REFUSE


def accept_all(proposal: Proposal) -> Answer:
    return Answer.ACCEPT


@dataclass(frozen=True)
class Finding:
    """One slow pattern. Its line is that of the file on disk."""

    codemod: str
    path: Path
    line: int
    column: int
    subject: str
    outcome: Literal["fixed", "decision", "left"]
    message: str
    reason: str | None = None
    """The caveat of a decision, or the kind of obstacle for what is left."""
    detail: str = ""
    change: Change | None = None
    applied: bool = False
    preview: Callable[[], list[tuple[Source, Source]]] | None = None
    review: tuple[Review, ...] = ()
    """Every line that needs a person."""
    review_as_written: tuple[Review, ...] = ()
    """The same, once the applied changes are on disk."""

    @property
    def id(self) -> ChangeId:
        return self.codemod, self.path, self.subject


@dataclass(frozen=True)
class Rewrite:
    changed: Mapping[Path, Source]
    """The new state of each file that differs from the disk."""
    findings: tuple[Finding, ...]
    advice: tuple[Advice, ...]
    answers: Mapping[ChangeId, Answer]
    """Replaying these, with one turned to REFUSE, drops that change."""

    @property
    def applied(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.applied]
