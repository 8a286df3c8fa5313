"""Times, and changes in them, in words."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from dagfix.evidence.results import Conditions, Estimate, Evidence, FileEvidence, Measurement, Parse, Totals
from dagfix.words import duration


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


class Pass(NamedTuple):
    """One parse of each timed file."""

    warm_seconds: float
    warm_cpu_seconds: float
    fixed_seconds: float
    lookups: int

    @classmethod
    def of(cls, result: Evidence | Measurement, side: Literal["before", "after"] = "after") -> "Pass":
        parses = _timed(result, side)
        return cls(
            sum(parse.warm.seconds for parse in parses if parse.warm),
            sum(parse.cpu_seconds or 0 for parse in parses),
            len(parses) * (result.fixed_seconds or 0),
            sum(map(lookup_count, parses)),
        )

    @property
    def seconds(self) -> float:
        return self.warm_seconds + self.fixed_seconds

    @property
    def cpu_seconds(self) -> float:
        return self.warm_cpu_seconds + self.fixed_seconds


def change_with_fixed(evidence: Evidence, total: Totals) -> Estimate:
    """The fixed cost goes with each file that is no longer parsed."""
    shift = Pass.of(evidence).fixed_seconds - Pass.of(evidence, "before").fixed_seconds
    change = total.change
    return Estimate(change.seconds + shift, change.low + shift, change.high + shift, change.samples)


def floor_with_fixed(result: Evidence | Measurement) -> float:
    return (floor_of_pass(result) or 0) + Pass.of(result).fixed_seconds


def fixed_note(result: Evidence | Measurement) -> str:
    if result.fixed_seconds is None:
        return "Airflow's own processor did not run here, so these times lack its fixed cost for each file."
    return f"Each file's time includes {duration(result.fixed_seconds)} that the DAG processor spends on any file."


def lookup_time(conditions: Conditions, *passes: Pass) -> str:
    """Empty unless the user has given the cost of a look-up."""
    cost = conditions.lookup_seconds
    return "" if cost is None else " → ".join(duration(each.lookups * cost) for each in passes)


def _timed(result: Evidence | Measurement, side: Literal["before", "after"] = "after") -> list[Parse]:
    if isinstance(result, Evidence):
        parses = [file.before if side == "before" else file.after for file in result.files if file.change]
    else:
        parses = [file.parse for file in result.files]
    return [parse for parse in parses if parse and parse.warm]


def floor_of_pass(result: Evidence | Measurement) -> float | None:
    """Each timed file as an empty DAG. One with no DAG has nothing to serialise, so it may take less already."""
    parses = _timed(result)
    if result.floor is None or not parses:
        return None
    floor = result.floor.seconds
    return sum(floor if parse.dags else min(floor, parse.warm.seconds) for parse in parses if parse.warm)


def why_untimed(evidence: Evidence) -> str:
    if evidence.interrupted:
        return "the timing was interrupted"
    if not evidence.measured:
        return "timing was switched off with --no-measure"
    return "no file loads both before and after" if evidence.files else "Airflow parses none of these files"


def lookup_count(parse: Parse | None) -> int:
    return parse.variable_lookups + parse.connection_lookups if parse else 0


def lookups(files: Sequence[FileEvidence]) -> str:
    """Before and after; empty if there never were any."""
    before, after = sum(lookup_count(file.before) for file in files), sum(lookup_count(file.after) for file in files)
    return f"{before:,} → {after:,}" if before != after else f"{after:,}" if after else ""
