"""`dagfix apply`."""

import sys
from contextlib import ExitStack
from pathlib import Path

from dagfix.cli.choices import repeated_words
from dagfix.cli.prompt import Prompt
from dagfix.cli.terminal import can_ask, command, stderr, stdout
from dagfix.errors import DagfixError
from dagfix.project.layout import Layout
from dagfix.report.diff import patch, print_diff, since_saved
from dagfix.report.summary import print_next_steps, print_project, print_summary, print_unreadable
from dagfix.rewrite.lock import locked
from dagfix.rewrite.outcome import Approve, Rewrite, accept_all, accept_safe
from dagfix.rewrite.writing import refuse_if_interrupted
from dagfix.workflows.opening import Request, open_workspace
from dagfix.workflows.rewriting import Rewriter, choose_codemods


def run_apply(
    paths: tuple[Path, ...],
    dry_run: bool,
    show_diff: bool,
    interactive: bool,
    unsafe: bool,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    target_version: tuple[int, int] | None,
    airflow: str | None,
    variables_file: Path | None,
    connections_file: Path | None,
    allow_network: bool,
    no_verify: bool,
    no_measure: bool,
    reports: tuple[Path, ...],
) -> int:
    if interactive and not can_ask():
        raise DagfixError("--interactive needs a terminal; without one, use --dry-run to see the changes")
    request = Request(paths, target_version, variables_file, airflow)
    workspace = open_workspace(request)
    layout = workspace.layout
    rewriter = Rewriter(workspace, choose_codemods(workspace.settings, select, ignore))
    console = stderr()
    approve: Approve = accept_all if unsafe else accept_safe
    with ExitStack() as stack:
        if not dry_run:
            stack.enter_context(locked(layout.root))
            refuse_if_interrupted(layout.root)
        print_project(console, workspace)
        rewrite = rewriter.run(Prompt(console, layout, unasked=approve) if interactive else approve)
        if not dry_run:
            rewriter.write(rewrite)
    if dry_run or show_diff:
        _print_patch(layout, rewrite)
    print_summary(console, workspace, rewrite, written=not dry_run)
    print_unreadable(console, layout, rewriter.unreadable)
    print_next_steps(console, _next_steps(layout, rewrite, repeated_words(request, select, ignore), dry_run, unsafe))
    return 1 if rewriter.unreadable_in_scope else 0


def _print_patch(layout: Layout, rewrite: Rewrite) -> None:
    if sys.stdout.isatty():
        print_diff(stdout(), layout, since_saved(rewrite.changed))
    else:
        sys.stdout.buffer.write(patch(layout, rewrite.changed))
        sys.stdout.buffer.flush()


def _next_steps(
    layout: Layout, rewrite: Rewrite, words: list[str], dry_run: bool, unsafe: bool
) -> list[tuple[str, str]]:
    steps = []
    if rewrite.changed and dry_run:
        steps.append((command("apply", *words, *["--unsafe"] * unsafe), "make these changes"))
    waiting = {finding.outcome for finding in rewrite.findings if not finding.applied}
    if "decision" in waiting:
        steps.append((command("apply", *words, "-i"), "decide change by change"))
    if "left" in waiting:
        steps.append((command("check", *words), "see what blocks each one"))
    if rewrite.changed and not dry_run:
        elsewhere = not Path.cwd().is_relative_to(layout.root)
        steps.append((command("undo", *[layout.root] * elsewhere), "take this run back"))
    return steps
