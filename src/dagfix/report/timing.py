"""Proof and timing on a terminal. What needs attention is shown, and the rest is summed."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dagfix.evidence.results import Conditions, Evidence, FileEvidence, Measurement, Parse, Totals
from dagfix.report import sections
from dagfix.report.figures import (
    Pass,
    by_gain,
    change_in_words,
    change_with_fixed,
    cpu_per_day,
    fixed_note,
    floor_with_fixed,
    interval,
    lookup_count,
    lookup_time,
    lookups,
    why_untimed,
)
from dagfix.report.remaining import print_sinks, worth_a_look
from dagfix.report.text import say, visible
from dagfix.words import counted, duration, some

_ROWS = 15
_MEASURED_ROWS = 40
_SHOWN = 5
_STYLES = {"faster": "green", "slower": "bold red"}
_ALL = "--report FILE lists them all"


def print_evidence(console: Console, evidence: Evidence, *, list_intended: bool = False) -> None:
    """For `apply`, whose summary has said what is intended, and `compare`."""
    print_proof(console, evidence, list_intended)
    if not evidence.conditions.old_airflow_version:
        _print_timing(console, evidence)


def print_proof(console: Console, evidence: Evidence, list_intended: bool = False) -> None:
    say(console)
    say(console, *_proof_line(evidence))
    if edited := sorted({f"{name}()" for file in evidence.files for name in file.edited_functions}):
        say(console, f"Edited functions: {some(edited, 3)}. {sections.EDITED_NOTE}", lead="  ", prose=True)
    if list_intended:
        _print_list(console, "Intended differences", _lines(sections.differences(evidence, intended=True)), "bold")
    differences = _lines(sections.differences(evidence, intended=False))
    _print_list(console, f"Different: {counted(len(evidence.different), 'file')}", differences, "bold red", 20)
    rejected = [f"{found.finding.codemod}: {found.finding.message}; {found.reason}" for found in evidence.rejected]
    _print_list(
        console, f"Rejected by the proof, and not made: {counted(len(rejected), 'change')}", rejected, "bold red"
    )
    parses = sections.loads_of(evidence)
    _print_failures(console, parses, evidence)
    unproved = _lines(sections.unproved(evidence))
    _print_list(console, f"Not proved: {counted(len(unproved), 'file')}", unproved, "bold yellow")
    _print_list(console, "Not compared", _lines(sections.unchecked(evidence)), "bold yellow")
    _print_list(console, sections.UNSTEADY, _lines(sections.unsteady(evidence)), "bold yellow")
    _print_conditions(console, evidence.conditions, parses)


def _proof_line(evidence: Evidence) -> tuple[str, str]:
    """With its style."""
    version, every = evidence.conditions.versions, sum(not file.is_helper for file in evidence.files)
    same = [file for file in evidence.files if file.proof == "same" and not file.is_helper]
    unproved = every - len(same) - len(evidence.different)
    if not evidence.verified:
        return "Not proved: the DAGs were not compared, because of --no-verify.", "bold yellow"
    if evidence.shows_nothing:
        return f"Not proved: no file was shown to give the same DAGs on Airflow {version}.", "bold yellow"
    verb = "gives" if len(same) == 1 else "give"
    line = f"Proof on Airflow {version}: {len(same):,} of {counted(every, 'file')} {verb} the same DAGs"
    if intended := sum(difference.intended for file in same for difference in file.differences):
        line += f", apart from {counted(intended, 'intended difference')}"
    if unproved:
        line += f"; {unproved:,} could not be compared"
    return f"{line}.", "bold"


def _print_timing(console: Console, evidence: Evidence) -> None:
    total = evidence.total
    slowdowns = [f"{each.finding.codemod}: {each.finding.message}; {each}" for each in evidence.slowdowns]
    _print_list(
        console, f"Not made, since a pass was slower: {counted(len(slowdowns), 'change')}", slowdowns, "bold yellow"
    )
    say(console)
    if total is None:
        say(console, f"Not timed: {why_untimed(evidence).rstrip('.')}.", "bold")
        return
    timed = [file for file in by_gain(evidence.files) if file.verdict != "unmeasured"]
    shown = timed if len(timed) <= _ROWS + 1 else timed[:_ROWS]
    table = _table("Parse time", "Before", "After", "Change", "Look-ups")
    times = [(evidence.with_fixed(f.before_seconds) or 0, evidence.with_fixed(f.after_seconds) or 0) for f in timed]
    for file, (old, new) in zip(shown, times, strict=False):
        _add_row(table, file.path, old, new, file.verdict, _lookups([file]))
    if rest := timed[len(shown) :]:
        sums = (duration(sum(side)) for side in zip(*times[len(shown) :], strict=True))
        table.add_row(counted(len(rest), "more file"), *sums, "", _lookups(rest), style="dim")
    table.add_section()
    before, after = Pass.of(evidence, "before"), Pass.of(evidence)
    label = f"One pass over {counted(total.files, 'file')}"
    _add_row(table, label, before.seconds, after.seconds, total.verdict, _lookups(timed), "bold")
    table.add_row("Floor, if each were an empty DAG", "", duration(floor_with_fixed(evidence)), style="dim")
    console.print(table)
    say(console)
    _print_verdict(console, evidence, total)
    _print_pass(console, evidence, before, after, cpu_differs=total.verdict != "same")


def print_measurement(console: Console, measurement: Measurement) -> None:
    """A pipe gets every row."""
    timed = [file for file in measurement.files if file.seconds is not None]
    shown = timed[:_MEASURED_ROWS] if console.is_terminal else timed
    table = _table("Parse time", "Last run", "Now", "Change", "Cold", "Look-ups")
    for file in shown:
        last, now = measurement.with_fixed(file.previous_seconds), measurement.with_fixed(file.seconds)
        table.add_row(
            Text(visible(file.path)),
            duration(last),
            duration(now),
            Text(
                "skipped" if file.skipped else change_in_words(last, now, file.verdict),
                _STYLES.get(file.verdict, "dim"),
            ),
            duration(file.parse.cold_seconds),
            str(lookup_count(file.parse) or ""),
        )
    if rest := timed[len(shown) :]:
        slower = sum(file.verdict == "slower" for file in rest)
        seconds = duration(sum(measurement.with_fixed(file.seconds) or 0 for file in rest))
        table.add_row(counted(len(rest), "more file"), "", seconds, f"{slower:,} slower" if slower else "", style="dim")
    table.add_section()
    whole = Pass.of(measurement)
    table.add_row(f"One pass over {counted(len(timed), 'file')}", "", duration(whole.seconds), style="bold")
    table.add_row("Floor, if each were empty", "", duration(floor_with_fixed(measurement)), style="dim")
    say(console)
    if timed:
        console.print(table)
        say(console)
        _print_pass(console, measurement, whole)
    else:
        say(console, "Not timed: no file loads.", "bold")
    parses = [(file.path, file.parse) for file in measurement.files]
    print_sinks(console, "Where the time goes", worth_a_look(parses))
    _print_failures(console, parses)
    _print_conditions(console, measurement.conditions, parses)


def _table(title: str, *figures: str) -> Table:
    table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, collapse_padding=True, border_style="dim")
    table.add_column(title, overflow="fold")
    for name in figures:
        table.add_column(name, justify="right", no_wrap=True)
    return table


def _add_row(
    table: Table, label: str, before: float | None, after: float | None, verdict: str, lookups: str, style: str = ""
) -> None:
    change = Text(change_in_words(before, after, verdict), _STYLES.get(verdict, "dim"))
    table.add_row(Text(visible(label)), duration(before), duration(after), change, lookups, style=style)


def _lookups(files: Sequence[FileEvidence]) -> str:
    return _plain(lookups(files))


def _plain(text: str) -> str:
    """Not every terminal's encoding has an arrow."""
    return text.replace("→", "->")


def _lines(places: Sequence[tuple[str, str]]) -> list[str]:
    return [f"{place}: {text}" for place, text in places]


def _print_verdict(console: Console, evidence: Evidence, total: Totals) -> None:
    change = change_with_fixed(evidence, total)
    spread = f"(95% interval: {interval(change)})"
    if total.verdict in _STYLES:
        line = f"A parse pass is {duration(abs(change.seconds))} {total.verdict} {spread}."
        say(console, line, f"bold {_STYLES[total.verdict]}")
    else:
        say(console, f"No measurable change in a parse pass {spread}.", "bold")


def _print_pass(console: Console, result: Evidence | Measurement, *passes: Pass, cpu_differs: bool = False) -> None:
    conditions = result.conditions
    cpu = _plain(cpu_per_day(conditions, *(each.cpu_seconds for each in (passes if cpu_differs else passes[-1:]))))
    say(console, f"DAG processor CPU a day: {cpu}, at one pass every {conditions.parse_interval.seconds:g} s.")
    if waiting := _plain(lookup_time(conditions, *passes)):
        say(console, f"Look-ups come on top, at {duration(conditions.lookup_seconds)} each: {waiting} a pass.")
    say(console, fixed_note(result), "dim", prose=True)


def _print_failures(console: Console, parses: Sequence[tuple[str, Parse]], evidence: Evidence | None = None) -> None:
    groups = sections.failures(parses, evidence)
    if not groups:
        return
    say(console)
    count = sum(len(group.places) for group in groups)
    say(console, f"Does not load, so neither proved nor timed: {counted(count, 'file')}", "bold yellow")
    width = len(f"{len(groups[0].places):,}")
    for group in groups[:_SHOWN]:
        say(console, group.title, lead=f"  {len(group.places):>{width},}  ")
        first = " ".join(group.places[0]).rstrip() + (", ..." if len(group.places) > 1 else "")
        say(console, group.note, lead=" " * (width + 4), prose=True)
        say(console, first, "dim", lead=" " * (width + 4))
    if rest := sum(len(group.places) for group in groups[_SHOWN:]):
        say(console, f"... and {rest:,} more; {_ALL}", "dim", lead="  ")


def _print_conditions(console: Console, conditions: Conditions, parses: Sequence[tuple[str, Parse]]) -> None:
    attempts = _lines(sections.network_attempts(parses))
    _print_list(console, "Reaches for the network while it is parsed", attempts, "bold yellow")
    say(console)
    for sentence in (f"Import roots: {some(conditions.import_roots, 8)}", *sections.limits(conditions)):
        say(console, sentence, "dim", prose=True)


def _print_list(console: Console, title: str, lines: Sequence[str], style: str, limit: int = _SHOWN) -> None:
    if lines:
        say(console)
        say(console, title, style)
        for line in lines[:limit]:
            say(console, line, lead="  ")
        if len(lines) > limit:
            say(console, f"... and {len(lines) - limit:,} more; {_ALL}", "dim", lead="  ")
