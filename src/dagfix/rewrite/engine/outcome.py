"""What the passes ask, and what they return."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Literal

from dagfix.project.source import Source
from dagfix.rewrite.engine.change import Advice, Change, Review
from dagfix.rewrite.engine.saving import Saving

ChangeId = tuple[str, Path, str]
"""Codemod, path and subject."""


class Answer(Enum):
    ACCEPT = auto()
    REFUSE = auto()
    DECLINE = auto()
    """A person has said no."""
    SUPPRESS = auto()
    """Refuse, and write the comment that keeps it from being offered again."""


@dataclass(frozen=True)
class Proposal:
    codemod: str
    change: Change
    preview: Callable[[], list[tuple[Source, Source]]]
    """Each file that the change edits, with all that was accepted so far: without the change and with it."""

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
    is_declined: bool = False
    stake: Saving | None = None
    """What its change saves, or what it costs while it is left."""

    @property
    def id(self) -> ChangeId:
        return self.codemod, self.path, self.subject

    @property
    def worth(self) -> float:
        """For ranking, in seconds or what stands in for them."""
        return self.stake.worth if self.stake else 0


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


class Dialogue(ABC):
    """An approver that may need the passes to run more than once, as when a person goes back."""

    @abstractmethod
    def conduct(self, run: Callable[[Approve], Rewrite]) -> Rewrite: ...

    @abstractmethod
    def __call__(self, proposal: Proposal) -> Answer: ...
