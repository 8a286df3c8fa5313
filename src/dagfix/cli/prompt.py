"""`apply -i`: one whole change at a time, answered with one key."""

from collections.abc import Callable, Sequence
from pathlib import Path

import click
from rich.console import Console
from rich.text import Text

from dagfix.evidence.results import ChangeVerdict
from dagfix.project.layout import Layout
from dagfix.report.diff import print_diff
from dagfix.report.text import say
from dagfix.report.verdicts import by_cause, print_cause
from dagfix.rewrite.engine.outcome import Answer, Approve, Proposal
from dagfix.words import counted

_KEYS = {
    "y": "make this change",
    "n": "leave it",
    "a": "make it, and the rest in this file",
    "d": "leave it, and the rest in this file",
    "A": "make it, and the rest of this codemod",
    "s": "leave it and never ask again: writes a suppression comment",
    "q": "stop asking, and keep what was accepted",
    "?": "show this help",
}
_UNPROVED_KEYS = {
    "y": "write what is listed, though it is not proved",
    "n": "hold it back",
    "A": "write it, and all else that is not proved",
    "q": "hold it back, and all else that is not proved",
    "?": "show this help",
}
_ANSWERS = {"y": Answer.ACCEPT, "a": Answer.ACCEPT, "A": Answer.ACCEPT, "s": Answer.SUPPRESS}


class Prompt:
    """An approver. After `a` or `A`, what `unasked` would accept is accepted; the rest is still asked about."""

    def __init__(self, console: Console, layout: Layout, unasked: Approve, make_room: Callable[[], None]) -> None:
        """`make_room` clears a progress bar away before a question."""
        self.make_room = make_room
        self.console = console
        self.layout = layout
        self.unasked = unasked
        self.accepted_files: set[Path] = set()
        self.refused_files: set[Path] = set()
        self.accepted_codemods: set[str] = set()
        self.stopped = False

    def __call__(self, proposal: Proposal) -> Answer:
        change = proposal.change
        if self.stopped or not self.refused_files.isdisjoint({change.path, *change.paths}):
            return Answer.REFUSE
        in_bulk = change.path in self.accepted_files or proposal.codemod in self.accepted_codemods
        if in_bulk and self.unasked(proposal) is Answer.ACCEPT:
            return Answer.ACCEPT
        self.make_room()
        self.show(proposal)
        key = self.ask(f"({proposal.number}/{proposal.known}) Make this change", _KEYS)
        if key == "a":
            self.accepted_files.add(change.path)
        elif key == "d":
            self.refused_files.add(change.path)
        elif key == "A":
            self.accepted_codemods.add(proposal.codemod)
        self.stopped = key == "q"
        return _ANSWERS.get(key, Answer.REFUSE)

    def show(self, proposal: Proposal) -> None:
        change, console = proposal.change, self.console
        say(console)
        console.rule(
            Text(f"{proposal.codemod} {proposal.number} of {proposal.known}", "bold"), style="dim", align="left"
        )
        print_diff(console, self.layout, proposal.preview())
        # Below the diff, so that it is on the screen however long that is.
        say(console)
        say(console, f"{self.layout.relative(change.path)}:{change.line}", "dim")
        say(console, change.title, "bold")
        for label, text, style in (
            ("Gain:   ", change.gain, "green"),
            ("Effect: ", change.effect, "cyan"),
            ("Caveat: ", change.caveat, "bold yellow"),
        ):
            if text:
                say(console, text, lead=label, lead_style=style)
        for reason, path, line in change.review:
            say(console, reason, lead=f"  {self.layout.relative(path)}:{line}: ", lead_style="dim")

    def allow_unproved(self, unproved: Sequence[ChangeVerdict]) -> Sequence[ChangeVerdict]:
        """One question for each cause."""
        self.make_room()
        allowed: list[ChangeVerdict] = []
        groups, key = by_cause(unproved), ""
        for number, verdicts in enumerate(groups, 1):
            if key not in ("A", "q"):
                say(self.console)
                say(self.console, f"Not proved: {counted(len(verdicts), 'change')}", "bold yellow")
                print_cause(self.console, self.layout, verdicts, limit=len(verdicts))
                key = self.ask(f"({number}/{len(groups)}) Write unproved", _UNPROVED_KEYS)
            if key in ("y", "A"):
                allowed += verdicts
        return allowed

    def ask(self, question: str, keys: dict[str, str]) -> str:
        while True:
            self.console.print(Text(f"{question} [{','.join(keys)}]? ", "bold blue"), end="")
            key = click.getchar()
            if not key:
                raise EOFError
            say(self.console, key if key in keys else "")
            if key in keys and key != "?":
                return key
            for known, meaning in keys.items():
                say(self.console, meaning, lead=f"  {known}  ", lead_style="bold")
            say(self.console, "Nothing is written until the end, and Ctrl-C writes nothing.", "dim", lead="  ")
