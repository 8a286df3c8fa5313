"""What a report opens with, in HTML and in Markdown alike."""

from collections import Counter
from dataclasses import dataclass

from dagfix.evidence.results import Conditions, Measurement
from dagfix.report.figures import (
    Pass,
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
from dagfix.report.run import Run
from dagfix.report.verdicts import proved_in_words
from dagfix.words import counted, duration


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    note: str
    tone: str = ""
    """"good", "bad" or "warn"."""


def headline(run: Run) -> tuple[str, str]:
    """One claim, and what it rests on. How much is proved comes before any figure."""
    claim, basis = _outcome(run)
    proved = proved_in_words(run)
    return f"{proved}. {claim}" if proved else claim, basis


def _outcome(run: Run) -> tuple[str, str]:
    if run.measurement:
        timed = sum(file.seconds is not None for file in run.measurement.files)
        if not timed:
            return "Parse time was not measured", "No file loads."
        basis = f"Over {_timed_files(timed, len(run.measurement.files))}. {fixed_note(run.measurement)}"
        return f"A parse pass takes {duration(Pass.of(run.measurement).seconds)}", basis
    if run.upgrade:
        return _of_upgrade(run)
    total = run.evidence.total if run.evidence else None
    if run.evidence is None or total is None:
        because = why_untimed(run.evidence) if run.evidence else run.no_evidence_because or "Airflow was not run"
        return _without_timing(run), f"Parse time was not measured, because {because.rstrip('.')}."
    if not has_enough_timed(run):
        loading = f"Only {total.files:,} of {counted(len(run.files), 'file')} load"
        return _without_timing(run), f"{loading}, which is too few to say what a parse pass takes."
    before, after = duration(Pass.of(run.evidence, "before").seconds), duration(Pass.of(run.evidence).seconds)
    change = change_with_fixed(run.evidence, total)
    basis = f"Over {_timed_files(total.files, len(run.files))}. {fixed_note(run.evidence)}"
    if total.verdict == "same":
        spread = f"The difference is within {interval(change)} (95% interval)."
        return f"No measurable change: a parse pass takes {after}", f"{basis} {spread}"
    way, verb = ("down", "saves") if total.verdict == "faster" else ("up", "costs")
    return (
        f"A parse pass takes {after}, {way} from {before}",
        f"{basis} It {verb} {interval(change)} (95% interval).",
    )


def _of_upgrade(run: Run) -> tuple[str, str]:
    state = f"{'is' if run.written else 'would be'} {'complete' if run.is_complete else 'incomplete'}"
    remains = f" {counted(len(run.waiting), 'place')} still need a person." if run.waiting else ""
    return f"The upgrade from {run.upgrade} {state}", f"{_without_timing(run)}.{remains}"


def has_enough_timed(run: Run) -> bool:
    """Whether the files that were timed can stand for a pass: they are half of those that may hold a DAG."""
    files = [file for file in run.files if not file.is_helper]
    return not run.evidence or 2 * sum(file.verdict != "unmeasured" for file in files) >= max(len(files), 1)


def time_saved(run: Run) -> str:
    """For the terminal's first line. Empty where nothing can be said."""
    is_timed = run.evidence and run.evidence.total and has_enough_timed(run)
    return f"{_outcome(run)[0]}." if is_timed else ""


def figures(run: Run) -> list[Figure]:
    found = _timing(run) if has_enough_timed(run) else []
    if run.evidence and run.evidence.total and found:
        timed = [file for file in run.files if file.verdict != "unmeasured"]
        found.append(
            _lookups(
                lookups(timed) or "0", run.evidence.conditions, Pass.of(run.evidence, "before"), Pass.of(run.evidence)
            )
        )
    if not run.measurement:
        found.append(_proof(run))
    if run.slots_freed:
        note = "Tasks that no longer hold a slot while they wait. This is not parse time."
        found.append(Figure("Worker slots freed", f"{run.slots_freed:,}", note))
    return found


def _timing(run: Run) -> list[Figure]:
    if run.measurement and run.measurement.total_seconds:
        return _measured(run.measurement)
    if not run.evidence or not (total := run.evidence.total):
        return []
    before, after = Pass.of(run.evidence, "before"), Pass.of(run.evidence)
    if total.verdict == "same":
        return [_cpu(run.evidence.conditions, after.cpu_seconds)]
    change = change_in_words(before.seconds, after.seconds, total.verdict)
    note = f"The floor, with every file an empty DAG, is {duration(floor_with_fixed(run.evidence))}"
    return [
        Figure("Parse time", change, note, "good" if total.verdict == "faster" else "bad"),
        _cpu(run.evidence.conditions, before.cpu_seconds, after.cpu_seconds),
    ]


def _measured(measurement: Measurement) -> list[Figure]:
    verdicts = Counter(file.verdict for file in measurement.files)
    count = sum(lookup_count(file.parse) for file in measurement.files)
    found = [
        Figure("Floor", duration(floor_with_fixed(measurement)), "With every file an empty DAG"),
        _cpu(measurement.conditions, Pass.of(measurement).cpu_seconds),
        _lookups(f"{count:,}", measurement.conditions, Pass.of(measurement)),
    ]
    if measurement.previous_run:
        note = f"{verdicts['faster']:,} faster, {verdicts['same']:,} the same, {verdicts['new']:,} new"
        found.append(
            Figure("Since the last run", f"{verdicts['slower']:,} slower", note, "bad" * bool(verdicts["slower"]))
        )
    return found


def _lookups(count: str, conditions: Conditions, *passes: Pass) -> Figure:
    note = "Variables and Connections read while parsing"
    if waiting := lookup_time(conditions, *passes):
        note += f". At {duration(conditions.lookup_seconds)} each, they add {waiting}"
    return Figure("Look-ups in a pass", count, note)


def _cpu(conditions: Conditions, *cpu_seconds: float) -> Figure:
    option = conditions.parse_interval
    note = f"If each file is parsed every {option.seconds:g} s ({option.origin or 'the default'})"
    return Figure("Processor CPU a day", cpu_per_day(conditions, *cpu_seconds), note)


def _proof(run: Run) -> Figure:
    if not run.evidence or not run.evidence.verified:
        return Figure("Proof", "None", "The DAGs were not compared", "warn")
    version, proofs = run.evidence.conditions.versions, run.proofs
    if run.evidence.shows_nothing:
        return Figure("Proof", "None", f"No file could be loaded and compared on Airflow {version}", "warn")
    notes = [f"Files that give the same DAGs on Airflow {version}"]
    notes += [f"{proofs['different']:,} different"] if proofs["different"] else []
    notes += [f"{proofs['unproved']:,} not proved"] if proofs["unproved"] else []
    notes += [f"{counted(len(run.evidence.rejected), 'change')} rejected"] if run.evidence.rejected else []
    notes += [f"{counted(len(run.held_back), 'change')} held back"] if run.held_back else []
    proved, found = run.proved_of_found
    tone = "bad" if proofs["different"] else "warn" if proofs["unproved"] or proved < found else "good"
    if run.rewrite and found:
        notes[0] = f"{proofs['same']:,} of {counted(proofs.total(), 'file')} give the same DAGs on Airflow {version}"
        return Figure("Changes proved", f"{proved:,} of {found:,}", "; ".join(notes), tone)
    return Figure("Proof", f"{proofs['same']:,} of {proofs.total():,}", "; ".join(notes), tone)


def _without_timing(run: Run) -> str:
    if run.rewrite is None:
        different = run.proofs["different"]
        if different:
            return f"The DAGs differ in {counted(different, 'file')}"
        if not run.proofs["same"]:
            return "The DAGs were not compared"
        return f"The DAGs are the same in {run.proofs['same']:,} of {counted(run.proofs.total(), 'file')}"
    if not run.applied:
        return "No change was made"
    scope = f"{counted(len(run.applied), 'change')} in {counted(len(run.rewrite.changed), 'file')}"
    return f"dagfix made {scope}" if run.written else f"dagfix would make {scope}"


def _timed_files(timed: int, every: int) -> str:
    return counted(timed, "file") + (f"; {every - timed:,} more could not be timed" if every > timed else "")
