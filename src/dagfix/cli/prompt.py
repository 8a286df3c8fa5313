"""`apply -i`: one whole change at a time, answered with one key."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import click
from rich.console import Console
from rich.text import Text

from dagfix.evidence.results import ChangeVerdict
from dagfix.project.layout import Layout
from dagfix.report.diff import print_diff, text_hunks
from dagfix.report.text import say
from dagfix.report.verdicts import by_cause, print_cause
from dagfix.rewrite.engine.outcome import Answer, Approve, ChangeId, Dialogue, Proposal, Rewrite, accept_all
from dagfix.words import counted

_KEYS = {
    "y": "make this change",
    "n": "decline it",
    "a": "make it, and the rest in this file",
    "d": "decline it, and the rest in this file",
    "A": "make it, and the rest of this codemod",
    "s": "decline it and never ask again: writes a suppression comment",
    "j": "decide later, after all the others",
    "k": "go back to the last question",
    "p": "print this change again",
    "P": "show all of it in a pager",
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
_ANSWERS = {**dict.fromkeys("yaA", Answer.ACCEPT), **dict.fromkeys("nd", Answer.DECLINE), "s": Answer.SUPPRESS}
_LONGEST_NEW_FILE_SHOWN = 20


class _Pressed(NamedTuple):
    key: str
    change: ChangeId
    turn: int


class _StartOver(Exception):
    """A later change may rest on an earlier one, so an answer is taken back by running the passes again."""


class Prompt(Dialogue):
    """After `a` or `A`, what `unasked` would accept is accepted; the rest is still asked about."""

    def __init__(self, console: Console, layout: Layout, unasked: Approve, make_room: Callable[[], None]) -> None:
        """`make_room` clears a progress bar away before a question."""
        self._console, self._layout, self._unasked, self._make_room = console, layout, unasked, make_room
        self._pressed: list[_Pressed] = []
        self._turn = 0
        """How often the end was reached with changes put off."""
        self._number = self._total = 0

    def conduct(self, run: Callable[[Approve], Rewrite]) -> Rewrite:
        self._total = len(run(accept_all).answers)
        while True:
            self._number = 0
            try:
                rewrite = run(self)
            except _StartOver:
                continue
            last = {pressed.change: pressed.key for pressed in self._pressed if pressed.change in rewrite.answers}
            if "j" not in last.values() or self._has_pressed("q"):
                return rewrite
            self._turn += 1

    def __call__(self, proposal: Proposal) -> Answer:
        self._number += 1
        change = proposal.change
        earlier = next((pressed for pressed in reversed(self._pressed) if pressed.change == proposal.id), None)
        if earlier and (earlier.key != "j" or earlier.turn == self._turn):
            return _ANSWERS.get(earlier.key, Answer.REFUSE)
        if not earlier and self._has_pressed("d", lambda other: other[1] in {change.path, *change.paths}):
            return Answer.DECLINE
        in_bulk = self._has_pressed("a", lambda other: other[1] == change.path)
        in_bulk = in_bulk or self._has_pressed("A", lambda other: other[0] == proposal.codemod)
        # In a later turn, `q` only stops the questions that were put off.
        is_stopped = self._has_pressed("q") and not self._turn
        if not earlier and in_bulk and not is_stopped and self._unasked(proposal) is Answer.ACCEPT:
            return Answer.ACCEPT
        return Answer.REFUSE if self._has_pressed("q") else self._ask_about(proposal)

    def _has_pressed(self, key: str, at: Callable[[ChangeId], bool] = lambda _: True) -> bool:
        return any(pressed.key == key and at(pressed.change) for pressed in self._pressed)

    def _ask_about(self, proposal: Proposal) -> Answer:
        self._make_room()
        self._total = max(self._total, self._number)
        keys = {key: meaning for key, meaning in _KEYS.items() if key != "k" or self._pressed}
        key = "p"
        while key in "pP":
            if key == "p":
                self._show(self._console, proposal, is_folded=True)
            else:
                self._page(proposal)
            key = self._ask(f"({self._number}/{self._total}) Make this change", keys)
        if key == "k":
            self._turn = self._pressed.pop().turn
            raise _StartOver
        self._pressed.append(_Pressed(key, proposal.id, self._turn))
        return _ANSWERS.get(key, Answer.REFUSE)

    def _show(self, console: Console, proposal: Proposal, is_folded: bool) -> None:
        change, lines = proposal.change, 0
        say(console)
        console.rule(Text(f"{proposal.codemod} {self._number} of {self._total}", "bold"), style="dim", align="left")
        for before, after in proposal.preview():
            length = len(text_hunks(before, after))
            if is_folded and after.saved is None and length > _LONGEST_NEW_FILE_SHOWN:
                folded = f"({counted(length - 1, 'line')} in a new file; P shows them)"
                say(console, folded, "dim", lead=f"{self._layout.relative(after.path)} ", lead_style="bold")
            else:
                print_diff(console, self._layout, [(before, after)])
                lines += length
        # Below the diff, so that it is on the screen however long that is.
        say(console)
        if is_folded and lines > console.height:
            say(console, f"The diff has {counted(lines, 'line')}; P shows it in a pager.", "dim")
        say(console, f"{self._layout.relative(change.path)}:{change.line}", "dim")
        say(console, change.title, "bold")
        for reason, path, line in change.review:
            say(console, reason, lead=f"  {self._layout.relative(path)}:{line}: ", lead_style="dim")
        for label, text, style in (
            ("Effect: ", change.effect, "cyan"),
            ("Gain:   ", change.gain_in_words, "green"),
            ("Caveat: ", change.caveat, "bold yellow"),
        ):
            if text:
                say(console, text, lead=label, lead_style=style)

    def _page(self, proposal: Proposal) -> None:
        with self._console.capture() as shown:
            self._show(self._console, proposal, is_folded=False)
        # The standard output may be taking a patch.
        pager, options = os.environ.get("PAGER") or "less", {"LESS": "FRX", **os.environ}
        subprocess.run(pager, shell=True, input=shown.get(), text=True, stdout=sys.stderr, env=options, check=False)

    def allow_unproved(self, unproved: Sequence[ChangeVerdict]) -> Sequence[ChangeVerdict]:
        """One question for each cause."""
        self._make_room()
        allowed: list[ChangeVerdict] = []
        groups, key = by_cause(unproved), ""
        for number, verdicts in enumerate(groups, 1):
            if key not in ("A", "q"):
                say(self._console)
                say(self._console, f"Not proved: {counted(len(verdicts), 'change')}", "bold yellow")
                print_cause(self._console, self._layout, verdicts, limit=len(verdicts))
                key = self._ask(f"({number}/{len(groups)}) Write unproved", _UNPROVED_KEYS)
            if key in ("y", "A"):
                allowed += verdicts
        return allowed

    def _ask(self, question: str, keys: dict[str, str]) -> str:
        console = self._console
        while True:
            console.print(Text(f"{question} [{','.join(keys)}]? ", "bold blue"), end="")
            key = click.getchar()
            if not key:
                raise EOFError
            say(console, key if key in keys else "")
            if key in keys and key != "?":
                return key
            for known, meaning in keys.items():
                say(console, meaning, lead=f"  {known}  ", lead_style="bold")
            say(console, "Nothing is written until the end, and Ctrl-C writes nothing.", "dim", lead="  ")
