"""What a codemod yields."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dagfix.rewrite.engine.intended import InlinedSubDag, Intended, Rename
from dagfix.rewrite.engine.saving import Saving


@dataclass(frozen=True)
class Edit:
    """Replaces `text[start:end]` of a source. An edit to a path that does not exist creates the file."""

    path: Path
    start: int
    end: int
    text: str
    blank_lines: int | None = None
    """For an edit of whole lines: the blank lines that meet at each end merge into one run, at least this long."""


@dataclass(frozen=True)
class Import:
    """`import module [as alias]`, or with a name, `from module import name [as alias]`."""

    path: Path
    module: str
    """With its leading dots, if relative."""
    name: str | None = None
    alias: str | None = None
    inside: int | None = None
    """The `lineno` of the `def`, or of the `if __name__` block, that gets the import; the top level if None."""
    for_type_checkers: bool = False
    comment: str = ""
    comments_above: tuple[str, ...] = ()
    beside: tuple[int, int] | None = None
    """The position of an imported name, in any block. The import joins that block, whatever `inside` says."""

    @property
    def bound_name(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]


@dataclass(frozen=True)
class Freed:
    """A name that a change may leave unused. Its import goes if nothing needs it any more."""

    path: Path
    name: str
    gone: bool = False
    """The import must go whatever else is true: the change has moved it, or removed what it names."""
    at: tuple[int, int] | None = None
    """With `gone`: the position of the one imported name that goes, in any block."""
    scope: tuple[str, ...] | None = None
    """For an import in a block: the names of the functions and classes around it."""


class Review(NamedTuple):
    """One line that needs a person, for one reason."""

    reason: str
    path: Path
    line: int


@dataclass(frozen=True)
class Change:
    """All or nothing, and valid with or without any other change. It may span files."""

    path: Path
    line: int
    subject: str
    """Names the change within its file, the same way on every run and whatever else has changed."""
    title: str
    edits: tuple[Edit, ...] = ()
    needs: tuple[Import, ...] = ()
    frees: tuple[Freed, ...] = ()
    column: int = 1
    gain: str = ""
    saves: Saving | None = None
    """For a change that is made for parse time."""
    makes_way_for: str = ""
    """The library whose import may move after it, if that is all its gain. It is left if that import stays."""
    effect: str = ""
    """What differs by the rewrite's nature, such as a sensor's old and new limit."""
    caveat: str | None = None
    """How behaviour may differ. A change with a caveat needs a decision."""
    review: tuple[Review, ...] = ()
    """Every line that needs a person. If the change is made, each gets a comment that later runs list."""
    intends: tuple[Intended, ...] = ()
    """What is meant to differ in the DAGs that Airflow builds."""
    templated_keys: tuple[str, ...] = ()
    """Variables whose value is no longer rendered as Jinja."""
    slots_freed: int = 0
    """Tasks that no longer hold a worker slot while they wait."""

    @cached_property
    def paths(self) -> frozenset[Path]:
        """The files that it edits."""
        parts: tuple[Edit | Import | Freed, ...] = (*self.edits, *self.needs, *self.frees)
        return frozenset(part.path for part in parts)

    @property
    def gain_in_words(self) -> str:
        saved = str(self.saves or "")
        return f"{self.gain}: {saved}" if saved and self.saves and self.saves.warm is not None else self.gain

    @property
    def renames(self) -> list[Rename]:
        return [rename for each in self.intends if isinstance(each, InlinedSubDag) for rename in each.renames]


@dataclass(frozen=True)
class Skip:
    """A slow pattern that is left as it is."""

    path: Path
    line: int
    subject: str
    title: str
    reason: str
    """The kind of obstacle, in words that hold no name, so that reasons can be counted."""
    cure: str = ""
    """What a person could do."""
    blocker: tuple[Path, int] | None = None
    """The file and line of the obstacle."""
    column: int = 1
    review: tuple[Review, ...] = ()
    """Every line that needs a person, where there are several."""
    costs: Saving | None = None
    """What would be saved if it were gone."""


@dataclass(frozen=True)
class Advice:
    """Something for the summary that concerns the project as a whole."""

    text: str
    items: tuple[str, ...] = ()
    lasts: bool = False
    """It is about the files on disk, so the first round's stands, and no later round takes it back."""
    when_measured: Callable[[int, int], "Advice | None"] | None = field(default=None, compare=False)
    """What to say instead, given how many Variables and Connections a pass was seen to read."""
