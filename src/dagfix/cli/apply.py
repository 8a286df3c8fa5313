"""`dagfix apply`."""

import shlex
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from dagfix.cli.choices import repeated_words
from dagfix.cli.evidence_run import Loading, how_to_get_airflow
from dagfix.cli.python_too_old import say_if_python_is_too_old
from dagfix.cli.rewriting import Choices, print_patch, undo_step, without_evidence, write_files
from dagfix.cli.terminal import can_ask, command, stderr
from dagfix.errors import DagfixError
from dagfix.evidence.results import AllowUnproved
from dagfix.report.headline import time_saved
from dagfix.report.patches import check_patch_folder, write_patches
from dagfix.report.remaining import print_sinks, worth_a_look
from dagfix.report.run import Run
from dagfix.report.summary import print_next_steps, print_project, print_summary, print_unreadable
from dagfix.report.text import say
from dagfix.report.timing import print_evidence
from dagfix.report.verdicts import print_proved, print_unproved
from dagfix.rewrite.engine.outcome import Approve, Rewrite
from dagfix.words import counted
from dagfix.workflows.apply import Plan, Proving, make_plan, sole_writer
from dagfix.workflows.opening import Request, open_workspace
from dagfix.workflows.patch_series import patch_series
from dagfix.workflows.rewriting import Rewriter, choose_codemods

_PATCHES_SHOWN = 5


def run_apply(
    paths: tuple[Path, ...],
    dry_run: bool,
    show_diff: bool,
    interactive: bool,
    unsafe: bool,
    allow_unproved: bool,
    patch_folder: Path | None,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    target_version: tuple[int, int] | None,
    airflow: str | None,
    variables_file: Path | None,
    **loading_options: Any,
) -> int:
    choices = Choices(interactive, unsafe, allow_unproved)
    loading = Loading(**loading_options)
    if patch_folder and dry_run:
        raise DagfixError("--dry-run writes nothing; for patches without a proof, give --no-verify --no-measure")
    if patch_folder:
        check_patch_folder(patch_folder)
    loading.keep_going |= allow_unproved
    request = Request(paths, target_version, variables_file, airflow)
    workspace = open_workspace(request)
    layout, console = workspace.layout, stderr()
    loading.protect_inputs(workspace)
    rewriter = Rewriter(workspace, choose_codemods(workspace.settings, select, ignore))
    approve, allow = choices.deciders(layout, loading)
    patches: list[Path] = []
    was_interrupted = False

    with nullcontext() if dry_run or patch_folder else sole_writer(layout.root):
        say_if_python_is_too_old(rewriter.unreadable)
        print_project(console, workspace)
        if dry_run:
            plan = make_plan(rewriter, approve)
            run = without_evidence(plan, "this was a dry run", written=False)
        else:
            plan, run = _prove(request, rewriter, approve, loading, allow)
            was_interrupted = not run.written
            if patch_folder and not was_interrupted:
                run = replace(run, written=False)
                patches = write_patches(patch_folder, patch_series(plan.rewriter, plan.rewrite), run)
            elif not was_interrupted:
                write_files(plan, lambda: open_workspace(request))

    rewrite = plan.rewrite
    if dry_run or show_diff:
        print_patch(layout, rewrite)
    print_proved(console, run, time_saved(run))
    print_unreadable(console, layout, rewriter.unreadable)
    print_unproved(console, run)
    print_summary(console, workspace, run)
    if run.evidence:
        print_evidence(console, run.evidence)
    elif rewrite.applied and not dry_run:
        say(console)
        say(console, f"Nothing was proved or timed, because {run.no_evidence_because}.", "bold yellow")
    print_sinks(console, "What still takes time in each pass", worth_a_look(run.parses.items()))
    loading.write_reports(run)
    words = repeated_words(request, select, ignore)
    again = [*words, *(["--airflow", airflow] if airflow else []), *loading.repeated_words]
    steps = _next_steps(run, rewrite, words, again, choices.repeated_words)
    if patches and patch_folder:
        _print_patches(console, patches)
        steps[0] = f"git am {shlex.quote(str(patch_folder))}/*.patch", "commit them all, or any first few"
    print_next_steps(console, steps)
    if was_interrupted:
        raise KeyboardInterrupt
    return 1 if plan.needs_attention else 0


def _print_patches(console: Console, patches: list[Path]) -> None:
    say(console)
    say(console, f"Wrote {counted(len(patches), 'patch', 'patches')}, and changed no file", "bold green")
    for path in patches[:_PATCHES_SHOWN]:
        say(console, path.name, lead="  ")


def _prove(
    request: Request, rewriter: Rewriter, approve: Approve, loading: Loading, allow_unproved: AllowUnproved
) -> tuple[Plan, Run]:
    workspace = rewriter.workspace
    if loading.no_verify and loading.no_measure:
        plan = make_plan(rewriter, approve)
        return plan, without_evidence(plan, "--no-verify and --no-measure were given")
    airflow = loading.find_airflow(request, workspace)
    if airflow is None:
        plan = make_plan(rewriter, approve)
        return plan, without_evidence(plan, f"no Airflow was found; {how_to_get_airflow(workspace)}")
    proving = Proving(airflow, loading.options, allow_unproved, loading.progress, bool(loading.reports))
    with closing(loading.progress):
        plan = make_plan(rewriter, approve, proving)
    if plan.evidence is None:
        return plan, without_evidence(plan, "nothing changed")
    written = not plan.evidence.interrupted or _writes_untimed(plan)
    return plan, Run(workspace.layout, plan.evidence, rewrite=plan.rewrite, written=written)


def _writes_untimed(plan: Plan) -> bool:
    """An interrupt alone never writes."""
    question = "\nThe timing was interrupted, and the proof is complete. Write the changes?"
    try:
        return bool(plan.rewrite.changed) and can_ask() and click.confirm(question, default=False, err=True)
    except click.Abort:
        return False


def _next_steps(
    run: Run, rewrite: Rewrite, for_check: list[str], for_apply: list[str], flags: list[str]
) -> list[tuple[str, str]]:
    steps = []
    if rewrite.changed and not run.written:
        untimed = ["--no-measure"] if run.evidence else []
        steps.append((command("apply", *for_apply, *flags, *untimed), "make these changes"))
    if run.held_back:
        steps.append((command("apply", *for_apply, *flags, "--allow-unproved"), "write what was held back, unproved"))
    waiting = {finding.outcome for finding in run.waiting if not finding.is_declined}
    if "decision" in waiting and "-i" not in flags:
        steps.append((command("apply", *for_apply, "-i"), "decide change by change"))
    if "left" in waiting:
        steps.append((command("check", *for_check), "see what blocks each one"))
    return steps + undo_step(run)
