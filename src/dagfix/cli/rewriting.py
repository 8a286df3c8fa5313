"""What `apply` and `upgrade` share: who approves a change, the diff, and the way back."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dagfix.cli.evidence_run import Loading
from dagfix.cli.prompt import Prompt
from dagfix.cli.terminal import can_ask, command, stderr, stdout
from dagfix.errors import DagfixError
from dagfix.evidence.results import AllowUnproved, allow_all, allow_none
from dagfix.project.layout import Layout
from dagfix.project.workspace import Workspace
from dagfix.report.diff import patch, print_diff, since_saved
from dagfix.report.run import Run
from dagfix.report.text import say
from dagfix.rewrite.disk.writing import hard_linked
from dagfix.rewrite.engine.outcome import Approve, Rewrite, accept_all, accept_safe
from dagfix.words import some
from dagfix.workflows.apply import Plan, save


@dataclass(frozen=True)
class Choices:
    """The flags that say which changes are made."""

    interactive: bool
    unsafe: bool
    allow_unproved: bool

    def __post_init__(self) -> None:
        if self.interactive and not can_ask():
            raise DagfixError("--interactive needs a terminal; without one, use --dry-run to see the changes")

    def deciders(self, layout: Layout, loading: Loading) -> tuple[Approve, AllowUnproved]:
        approve: Approve = accept_all if self.unsafe else accept_safe
        if not self.interactive:
            return approve, allow_all if self.allow_unproved else allow_none
        prompt = Prompt(stderr(), layout, unasked=approve, make_room=loading.progress.close)
        return prompt, allow_all if self.allow_unproved else prompt.allow_unproved

    @property
    def repeated_words(self) -> list[str]:
        return [flag for flag, given in (("-i", self.interactive), ("--unsafe", self.unsafe)) if given]


def write_files(plan: Plan, reopen: Callable[[], Workspace]) -> None:
    layout = plan.rewriter.workspace.layout
    linked = [layout.relative(path) for path in hard_linked(plan.rewrite.changed)]
    save(plan, reopen)
    if linked:
        text = f"No longer hard links, since each is now a new file: {some(linked, 5)}. Their twins keep the old text."
        say(stderr(), text, "bold yellow", prose=True)


def undo_step(run: Run) -> list[tuple[str, str]]:
    root = run.layout.root
    if not (run.rewrite and run.rewrite.changed and run.written):
        return []
    return [(command("undo", *([] if Path.cwd().is_relative_to(root) else [root])), "take this run back")]


def without_evidence(plan: Plan, because: str, written: bool = True) -> Run:
    workspace = plan.rewriter.workspace
    layout = workspace.layout
    unloaded = tuple(sorted(layout.relative(path) for path in workspace.parsed_by_airflow if layout.in_scope(path)))
    return Run(
        layout,
        rewrite=plan.rewrite,
        written=written,
        no_evidence_because=because,
        unloaded=unloaded,
        profiled=plan.parses,
    )


def print_patch(layout: Layout, rewrite: Rewrite) -> None:
    if sys.stdout.isatty():
        print_diff(stdout(), layout, since_saved(rewrite.changed))
    else:
        sys.stdout.buffer.write(patch(layout, rewrite.changed))
        sys.stdout.buffer.flush()
