"""The lines that open and close `check` and `apply`. They stay short however many findings there are."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from rich.console import Console

from dagfix.project.layout import Layout
from dagfix.project.source import Unreadable
from dagfix.project.workspace import Workspace
from dagfix.report.run import Move, Run
from dagfix.report.text import say
from dagfix.rewrite.engine.change import Advice, Change
from dagfix.rewrite.engine.outcome import Finding, Rewrite
from dagfix.rewrite.engine.saving import total
from dagfix.words import counted, some

Item = TypeVar("Item")
PrintWaiting = Callable[[Console, Layout, Sequence[Finding]], None]
_SHOWN = 5
_SHOWN_UNREADABLE = 20


def print_project(console: Console, workspace: Workspace) -> None:
    layout = workspace.layout
    folders = some([_folder(layout, folder) for folder in layout.dag_folders], 3)
    parsed = counted(len(workspace.parsed_by_airflow), "file")
    say(console, f"Airflow parses {parsed} in {folders}.", "dim")
    if workspace.variables_files:
        say(console, f"Variables: {some([layout.relative(path) for path in workspace.variables_files], 3)}.", "dim")
    if workspace.target is None:
        say(console, "Target: any Airflow that the imports allow (no pin found; see --target-version).", "dim")
        return
    line = "Target: Airflow {}.{}, from {}.".format(*workspace.target, workspace.target_origin)
    if workspace.other_pins:
        line += f" The project also pins {some(workspace.other_pins, 3)}; choose with --target-version."
    elif workspace.target < (2, 0):
        line += " Rewrites that need Airflow 2 wait for --target-version."
    say(console, line, "yellow" if workspace.other_pins else "dim")


def print_unreadable(console: Console, layout: Layout, unreadable: Sequence[Unreadable]) -> None:
    if named := [file for file in unreadable if layout.in_scope(file.path)]:
        say(console)
        say(console, f"Skipped {counted(len(named), 'file')} that dagfix cannot read", "bold red")
        for file in named[:_SHOWN_UNREADABLE]:
            say(console, f"{layout.relative(file.path)}:{file.line}: {file.cause}", lead="  ")
        _more(console, len(named) - _SHOWN_UNREADABLE, "; check --format json lists them all")
    if others := [layout.relative(file.path) for file in unreadable if not layout.in_scope(file.path)]:
        say(console)
        say(console, f"Outside PATH, dagfix cannot read {some(others, _SHOWN)}.", "dim")


def print_tally(console: Console, rewrite: Rewrite) -> None:
    """For `check`, which has just listed every finding."""
    outcomes = Counter(finding.outcome for finding in rewrite.findings)
    _print_advice(console, rewrite.advice)
    say(console)
    if not rewrite.findings:
        say(console, "Nothing to fix.", "bold green")
        return
    decisions = f"{outcomes['decision']:,} {'needs' if outcomes['decision'] == 1 else 'need'} a decision"
    parts = f"{outcomes['fixed']:,} fixable, {decisions}, {outcomes['left']:,} left as they are"
    say(console, f"{counted(len(rewrite.findings), 'finding')}: {parts}.", "bold")


def print_summary(console: Console, workspace: Workspace, run: Run, print_waiting: PrintWaiting | None = None) -> None:
    layout = workspace.layout
    applied, waiting, written = run.applied, run.waiting, run.written
    files = counted(len(run.rewrite.changed), "file") if run.rewrite and run.rewrite.changed else ""
    say(console)
    if applied:
        verb = "Fixed" if written else "Would fix"
        say(console, f"{verb} {counted(len(applied), 'finding')} in {files}", "bold green")
        _print_fixed(console, applied)
        _print_consequences(console, workspace, run)
    elif files:
        verb = "Wrote" if written else "Would write"
        say(console, f"{verb} suppression comments in {files}.", "bold")
    else:
        say(console, "No file changed." if run.rewrite and run.rewrite.findings else "Nothing to fix.", "bold")
    declined = [finding for finding in waiting if finding.is_declined]
    unasked = [finding for finding in waiting if finding.outcome == "fixed" and not finding.is_declined]
    for title, findings in (("Declined", declined), ("Not accepted", unasked)):
        if refused := Counter(finding.codemod for finding in findings):
            say(console)
            counts = ", ".join(f"{codemod} {count:,}" for codemod, count in refused.most_common())
            say(console, f"({counts})", lead=f"{title}: {refused.total():,} ", lead_style="bold")
    (print_waiting or _print_commonest)(console, layout, [finding for finding in waiting if not finding.is_declined])
    _print_reviews(console, run)
    _print_advice(console, run.advice)


def _print_commonest(console: Console, layout: Layout, waiting: Sequence[Finding]) -> None:
    for outcome, title, colour in (("decision", "Needs a decision", "yellow"), ("left", "Left", "")):
        if findings := [finding for finding in waiting if finding.outcome == outcome]:
            say(console)
            say(console, f"{title}: {len(findings):,}", f"bold {colour}")
            _print_groups(console, layout, _grouped(findings, lambda found: f"{found.codemod}: {found.reason}"))


def print_next_steps(console: Console, steps: Sequence[tuple[str, str]]) -> None:
    """Each step is a command, which is never wrapped, and what it is for."""
    if steps:
        say(console)
        say(console, "Next", "bold")
    width = max((len(command) for command, _ in steps), default=0)
    for command, purpose in steps:
        if width + 5 + max(len(text) for _, text in steps) <= console.width:
            say(console, purpose, "dim", lead=f"  {command:{width}}   ", lead_style="cyan")
        else:
            say(console, f"# {purpose}", "dim", lead="  ")
            say(console, lead=f"  {command}", lead_style="cyan")


def _print_fixed(console: Console, applied: Sequence[Finding]) -> None:
    width = max(10, *(len(finding.codemod) for finding in applied))
    for codemod, findings in _grouped(applied, lambda finding: finding.codemod).items():
        changes = _changes(findings)
        files = {path for change in changes for path in change.paths}
        line = f"{counted(len(findings), 'change')} in {counted(len(files), 'file')}"
        if saved := str(replace(total(change.saves for change in changes if change.saves), cold=None)):
            line += f"; saves {saved}"
        if slots := sum(change.slots_freed for change in changes):
            line += f"; frees the worker {'slot' if slots == 1 else 'slots'} of {counted(slots, 'waiting task')}"
        say(console, line, lead=f"  {codemod:{width}} ", lead_style="cyan")


def _print_consequences(console: Console, workspace: Workspace, run: Run) -> None:
    layout, applied = workspace.layout, run.applied
    effects = _grouped(applied, lambda finding: finding.change.effect if finding.change else "")
    effects.pop("", None)
    caveats = _grouped((f for f in applied if f.outcome == "decision"), lambda finding: finding.reason or "")
    for title, groups in (("What is different now", effects), ("Accepted with a caveat", caveats)):
        if groups:
            say(console)
            say(console, title, "bold")
            _print_groups(console, layout, groups)

    _print_moves(console, run.moves)

    keys = {key for change in run.changes for key in change.templated_keys}
    if unchecked := sorted(keys - set(workspace.variables or ())):
        say(console)
        say(console, "Not checked: Jinja inside a Variable's value is no longer rendered", "bold yellow")
        say(console, f"Make sure that these hold none: {some(unchecked, 20)}.", lead="  ")
        if workspace.variables_files:
            exports = some([layout.relative(path) for path in workspace.variables_files], 3)
            say(console, f"They are not in {exports}; dagfix checks the values that are.", lead="  ")
        else:
            say(console, "dagfix checks that itself when given an export with --variables FILE.", lead="  ")


def _print_reviews(console: Console, run: Run) -> None:
    """All of them: each is work for somebody."""
    findings = [finding for finding in (*run.applied, *run.waiting) if finding.review]
    if findings:
        say(console)
        say(console, "Lines that need a person", "bold yellow")
    for finding in findings:
        say(console, f"{finding.message}{'' if finding.applied else ' (not done)'}", lead="  ")
        for reason, path, line in (run.written and finding.review_as_written) or finding.review:
            say(console, reason, lead=f"    {run.layout.relative(path)}:{line}: ", lead_style="dim")
    if run.written and any(finding.applied for finding in findings):
        say(console, "`dagfix check` lists them until you remove their `dagfix: review` comments.", "dim", lead="  ")


def _print_moves(console: Console, moves: Sequence[Move]) -> None:
    """One task of each SubDAG shows how all of its ids change."""
    by_subdag = list(_grouped(moves, lambda move: move.old_dag).values())
    if by_subdag:
        say(console)
        say(console, "Task ids change, and their history stays under the old ids", "bold")
    for first, *others in by_subdag[:_SHOWN]:
        say(console, f"DAG {first.old_dag} -> {first.new_dag}", lead="  ")
        likewise = f", and likewise {len(others):,} more" if others else ""
        say(console, f"task {first.old_task} -> {first.new_task}{likewise}", lead="    ")
    _more(console, len(by_subdag) - _SHOWN, "; --report FILE lists every id")


def _print_groups(console: Console, layout: Layout, groups: dict[str, list[Finding]]) -> None:
    """The commonest few, each with its count and its first place."""
    ranked = list(groups.items())
    shown = len(ranked) if len(ranked) <= _SHOWN + 1 else _SHOWN
    width = len(f"{len(ranked[0][1]):,}")
    for text, findings in ranked[:shown]:
        first = min(findings, key=lambda finding: (finding.path, finding.line))
        place = f"{layout.relative(first.path)}:{first.line}" + (", ..." if len(findings) > 1 else "")
        say(console, text, lead=f"  {len(findings):>{width},}  ", prose=True)
        say(console, place, "dim", lead=" " * (width + 4))
    if rest := ranked[shown:]:
        count = sum(len(findings) for _, findings in rest)
        say(console, f"... and {count:,} more, of {len(rest):,} other kinds", "dim", lead="  ")


def _print_advice(console: Console, given: Sequence[Advice]) -> None:
    for advice in given:
        say(console)
        say(console, advice.text, lead="Advice: ", lead_style="bold", prose=True)
        for item in advice.items[:_SHOWN]:
            say(console, item, lead="  - ")
        _more(console, len(advice.items) - _SHOWN)


def _more(console: Console, number: int, hint: str = "") -> None:
    if number > 0:
        say(console, f"... and {number:,} more{hint}", "dim", lead="  ")


def _grouped(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    """The largest group first."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _changes(findings: Iterable[Finding]) -> list[Change]:
    return [finding.change for finding in findings if finding.change]


def _folder(layout: Layout, folder: Path) -> str:
    return "the project root" if folder == layout.root else f"{layout.relative(folder)}/"
