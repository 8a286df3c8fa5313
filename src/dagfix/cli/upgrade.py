"""`dagfix upgrade`."""

from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from dagfix.catalog import Version
from dagfix.cli.choices import repeated_words
from dagfix.cli.evidence_run import Loading
from dagfix.cli.python_too_old import say_if_python_is_too_old
from dagfix.cli.rewriting import Choices, print_patch, undo_step, without_evidence, write_files
from dagfix.cli.terminal import command, stderr
from dagfix.errors import DagfixError
from dagfix.evidence.results import AllowUnproved
from dagfix.report.run import Run
from dagfix.report.summary import print_next_steps, print_summary, print_unreadable
from dagfix.report.text import say
from dagfix.report.timing import print_proof
from dagfix.report.upgrade import print_remaining, print_route
from dagfix.report.verdicts import print_proved, print_unproved
from dagfix.workflows.apply import Plan, Proving, make_plan, sole_writer
from dagfix.workflows.opening import Request
from dagfix.workflows.rewriting import choose_codemods
from dagfix.workflows.upgrade import Upgrader, airflow_for, in_words, is_complete, old_side, open_for_upgrade, prove
from dagfix_codemods import UPGRADE_CODEMODS


def run_upgrade(
    paths: tuple[Path, ...],
    source: Version | None,
    target: Version,
    dry_run: bool,
    show_diff: bool,
    interactive: bool,
    unsafe: bool,
    allow_unproved: bool,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    airflow: str | None,
    old_airflow: str | None,
    variables_file: Path | None,
    **loading_options: Any,
) -> int:
    choices = Choices(interactive, unsafe, allow_unproved)
    loading = Loading(**loading_options)
    request = Request(paths, None, variables_file, airflow)
    reopen = partial(open_for_upgrade, request, source, target, loading.requirements)
    workspace, console = reopen(), stderr()
    assert workspace.upgrade
    layout = workspace.layout
    loading.protect_inputs(workspace)
    approve, allow = choices.deciders(layout, loading)
    # The settings choose among the codemods for speed. An upgrade that left some out would not be one.
    settings = replace(workspace.settings, select=(), ignore=())
    upgrader = Upgrader(workspace, choose_codemods(settings, select, ignore, UPGRADE_CODEMODS))

    with nullcontext() if dry_run else sole_writer(layout.root):
        say_if_python_is_too_old(upgrader.unreadable)
        print_route(console, workspace)
        plan = make_plan(upgrader, approve)
        because = "this was a dry run" if dry_run else "--no-verify was given"
        run = without_evidence(plan, because, written=not dry_run)
        if not (dry_run or loading.no_verify):
            plan = _prove(plan, request, old_airflow, loading, allow)
            run = Run(layout, plan.evidence, rewrite=plan.rewrite)
        if not dry_run:
            write_files(plan, reopen)

    route = f"{in_words(workspace.upgrade.source)} to {in_words(target)}"
    run = replace(run, upgrade=route, is_complete=is_complete(plan))
    if dry_run or show_diff:
        print_patch(layout, plan.rewrite)
    print_proved(console, run)
    print_unreadable(console, layout, upgrader.unreadable)
    print_summary(console, workspace, run, print_waiting=print_remaining)
    if run.evidence:
        print_unproved(console, run)
        print_proof(console, run.evidence)
    _print_outcome(plan, run)
    loading.write_reports(run)
    words = [
        *repeated_words(request, select, ignore),
        "--from",
        in_words(workspace.upgrade.source),
        "--to",
        in_words(target),
    ]
    for flag, value in (("--airflow", airflow), ("--old-airflow", old_airflow)):
        words += [flag, value] if value else []
    words += [*loading.repeated_words, *(["--no-verify"] if loading.no_verify else [])]
    print_next_steps(console, _next_steps(plan, run, words, choices.repeated_words))
    return 0 if is_complete(plan) else 1


def _prove(plan: Plan, request: Request, old_choice: str | None, loading: Loading, allow: AllowUnproved) -> Plan:
    workspace = plan.rewriter.workspace
    assert workspace.upgrade and workspace.target
    old, root = old_side(request, workspace), workspace.layout.root
    old_request = replace(request, airflow=old_choice or airflow_for(workspace.upgrade.source, root))
    new_choice = request.airflow or airflow_for(workspace.target, root)
    new_request = replace(request, airflow=new_choice, upgraded=True, rewritten=plan.rewrite.changed)
    old_airflow, airflow = loading.require_airflow(old_request, old), loading.require_airflow(new_request, workspace)
    if airflow.release[0] != workspace.target[0] or airflow.release < workspace.target[:2]:
        raise DagfixError(f"--airflow is {airflow.version}, and --to is {in_words(workspace.target)}")
    with closing(loading.progress):
        return prove(plan, old, old_airflow, Proving(airflow, loading.options, allow, loading.progress))


def _print_outcome(plan: Plan, run: Run) -> None:
    console = stderr()
    say(console)
    if run.evidence is None and run.written:
        say(console, f"Nothing was proved, because {run.no_evidence_because}.", "bold yellow")
    if is_complete(plan):
        say(console, "The upgrade is complete." if run.written else "That would complete the upgrade.", "bold green")
    else:
        say(console, f"The upgrade {'is not' if run.written else 'would not be'} complete.", "bold yellow")


def _next_steps(plan: Plan, run: Run, words: list[str], flags: list[str]) -> list[tuple[str, str]]:
    steps = []
    if plan.rewrite.changed and not run.written:
        steps.append((command("upgrade", *words, *flags), "make these changes"))
    if run.held_back:
        steps.append((command("upgrade", *words, *flags, "--allow-unproved"), "write what was held back, unproved"))
    waiting = {finding.outcome for finding in run.waiting}
    if "decision" in waiting and "-i" not in flags:
        steps.append((command("upgrade", *words, "-i"), "decide change by change"))
    if "left" in waiting and run.written:
        steps.append((command("upgrade", *words), "after your own edits, see what still remains"))
    return steps + undo_step(run)
