"""Compares a file's time with an earlier run's, taken when the machine may have been faster or slower."""

from dagfix.evidence.results import Estimate, Verdict
from dagfix.evidence.timing import stats
from dagfix.evidence.timing.history import Record

# Wider than within one run, where samples are paired.
_MARGIN = 0.10


def trend(earlier: Record, seconds: list[float], floor_cpu_seconds: float) -> Verdict:
    """A change counts only if it holds both as measured and with the machine's speed allowed for."""
    verdicts = {stats.verdict(change, base, _MARGIN) for change, base in _changes(earlier, seconds, floor_cpu_seconds)}
    return verdicts.pop() if len(verdicts) == 1 else "same"


def is_unclear(earlier: Record, seconds: list[float], floor_cpu_seconds: float) -> bool:
    changes = _changes(earlier, seconds, floor_cpu_seconds)
    looks_changed = all(abs(change.seconds) > 2 * _MARGIN * base for change, base in changes)
    return looks_changed and any(stats.is_unclear(change, base, _MARGIN) for change, base in changes)


def _changes(earlier: Record, seconds: list[float], floor_cpu_seconds: float) -> list[tuple[Estimate, float]]:
    """The empty DAG shows how the machine's speed has changed. That scales CPU time, but not waiting."""
    slowdown = floor_cpu_seconds / earlier.floor_cpu_seconds
    as_measured = [wall for wall, _ in earlier.samples]
    as_of_today = [wall + min(cpu, wall) * (slowdown - 1) for wall, cpu in earlier.samples]
    # One sample has no interval of its own, so it is given that of a noisy machine.
    return [
        (stats.difference(_spread(old), _spread(seconds)), stats.estimate(old).seconds)
        for old in (as_measured, as_of_today)
    ]


def _spread(samples: list[float]) -> list[float]:
    return [samples[0] * factor for factor in (0.92, 1, 1.08)] if len(samples) == 1 else samples
