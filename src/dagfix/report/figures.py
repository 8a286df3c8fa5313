"""Times, and changes in them, in words."""

from collections.abc import Sequence

from dagfix.evidence.results import Conditions, Estimate, Evidence, FileEvidence, Measurement, Parse


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if abs(seconds) < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:,.{2 if abs(seconds) < 10 else 1}f} s"


def hours(number: float) -> str:
    return f"{number:,.{2 if number < 1 else 1 if number < 100 else 0}f} h"


def interval(change: Estimate) -> str:
    """Of the size of a change, whichever way it goes."""
    low, high = (-change.high, -change.low) if change.high < 0 else (change.low, change.high)
    return f"{duration(low)} to {duration(high)}"


def change_in_words(before: float | None, after: float | None, verdict: str) -> str:
    """A difference that the samples do not support gets no figure."""
    if verdict in ("faster", "slower") and before and after is not None:
        return f"{(after - before) / before:+.0%}"
    return {"same": "no change", "unmeasured": "not timed", "slower": "new"}.get(verdict, verdict)


def by_gain(files: tuple[FileEvidence, ...]) -> list[FileEvidence]:
    """Slower files first, so that no cut hides them; then the largest gains, and the slowest of the rest."""

    def rank(file: FileEvidence) -> tuple[int, float, str]:
        before, after = file.before_seconds or 0, file.after_seconds or 0
        size = abs(before - after) if file.verdict in ("faster", "slower") else after
        return ("slower", "faster", "same", "unmeasured").index(file.verdict), -size, file.path

    return sorted(files, key=rank)


def cpu_per_day(conditions: Conditions, *cpu_seconds: float) -> str:
    """Of one pass, or of the passes before and after."""
    return " → ".join(hours(conditions.cpu_hours_per_day(seconds)) for seconds in cpu_seconds)


def floor_of_pass(result: Evidence | Measurement) -> float | None:
    """Each timed file as an empty DAG. One with no DAG has nothing to serialise, so it may take less already."""
    if isinstance(result, Evidence):
        parses = [file.after for file in result.files if file.verdict != "unmeasured"]
    else:
        parses = [file.parse for file in result.files]
    if result.floor is None or not parses:
        return None
    floor = result.floor.seconds
    return sum(floor if parse.dags else min(floor, parse.warm.seconds) for parse in parses if parse and parse.warm)


def why_untimed(evidence: Evidence) -> str:
    if not evidence.measured:
        return "timing was switched off with --no-measure"
    return "no file loads both before and after" if evidence.files else "Airflow parses none of these files"


def lookup_count(parse: Parse | None) -> int:
    return parse.variable_lookups + parse.connection_lookups if parse else 0


def lookups(files: Sequence[FileEvidence]) -> str:
    """Before and after; empty if there never were any."""
    before, after = sum(lookup_count(file.before) for file in files), sum(lookup_count(file.after) for file in files)
    return f"{before:,} → {after:,}" if before != after else f"{after:,}" if after else ""
