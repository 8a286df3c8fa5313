"""How many changes are proved, and why the others are not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console

from dagfix.project.layout import Layout
from dagfix.report.run import Run
from dagfix.report.text import say
from dagfix.words import counted, some

if TYPE_CHECKING:
    from dagfix.evidence.results import ChangeVerdict

_CAUSES, _CHANGES = 5, 5
_ALL = "--report FILE lists them all"
_STATUSES = {"held_back": "held back", "unproved": "written unproved", "rejected": "rejected"}


def proved_in_words(run: Run) -> str:
    """What every summary and report leads with. Empty where there was nothing to prove."""
    proved, found = run.proved_of_found
    if not found or not (run.written or run.evidence):
        return ""
    return f"{proved:,} of {counted(found, 'change' if run.rewrite else 'changed DAG file')} proved"


def print_proved(console: Console, run: Run, saved: str = "") -> None:
    """The verdict, with a sentence on the time that is `saved`."""
    if words := proved_in_words(run):
        counts = {text: len(run.evidence.with_status(status)) for status, text in _STATUSES.items() if run.evidence}
        rest = "".join(f"; {count:,} {text}" for text, count in counts.items() if count)
        proved, found = run.proved_of_found
        say(console)
        say(console, f"{words}{rest}.", "bold green" if proved == found else "bold yellow")
        if saved:
            say(console, saved, "bold")


def print_unproved(console: Console, run: Run) -> None:
    for status, title in (("held_back", "Held back, since not proved"), ("unproved", "Written, but not proved")):
        if verdicts := run.evidence.with_status(status) if run.evidence else []:
            say(console)
            say(console, f"{title}: {counted(len(verdicts), 'change')}", "bold yellow")
            groups = by_cause(verdicts)
            for group in groups[:_CAUSES]:
                print_cause(console, run.layout, group, _CHANGES)
            if rest := sum(map(len, groups[_CAUSES:])):
                say(console, f"... and {rest:,} more, for other causes; {_ALL}", "dim", lead="  ")


def by_cause(verdicts: Sequence[ChangeVerdict]) -> list[list[ChangeVerdict]]:
    """The commonest first."""
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[verdict.doubt and (verdict.doubt.cause, verdict.doubt.cure)].append(verdict)
    return sorted(groups.values(), key=len, reverse=True)


def print_cause(console: Console, layout: Layout, verdicts: Sequence[ChangeVerdict], limit: int) -> None:
    """For changes that have one cause."""
    if doubt := verdicts[0].doubt:
        files = sorted({verdict.doubt.path for verdict in verdicts if verdict.doubt and verdict.doubt.path})
        say(console, f"{some(files, 2)}: {doubt.cause}" if files else doubt.cause, lead="  Cause: ", lead_style="bold")
        say(console, doubt.cure, lead="  Cure:  ", lead_style="bold", prose=True)
    for verdict in verdicts[:limit]:
        finding = verdict.finding
        say(
            console, f"{layout.relative(finding.path)}:{finding.line} {finding.codemod}: {finding.message}", lead="    "
        )
    if len(verdicts) > limit:
        say(console, f"... and {len(verdicts) - limit:,} more; {_ALL}", "dim", lead="    ")


def what_is_doubted(layout: Layout, verdict: ChangeVerdict) -> str:
    """The change, and the other files that stand in its way."""
    others = [path for path in verdict.files if path != layout.relative(verdict.finding.path)]
    return verdict.finding.message + (f" (not proved in {some(others, 3)})" if others else "")
