"""Finds the change that has made a parse pass slower."""

from collections.abc import Callable, Sequence
from statistics import median

from dagfix.evidence.results import Evidence, Slowdown
from dagfix.evidence.sandbox.scratch import Side
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.rewrite.engine.outcome import Finding

_WITNESSES = 3
_SAMPLES = 3


def find_slowdown(
    sandbox: Sandbox, evidence: Evidence, suspects: Sequence[Finding], leave_out: Callable[[Sequence[Finding]], None]
) -> Slowdown | None:
    """Bisects, timing only the files that lost most. `leave_out` makes the after side the rewrite less some changes.

    None if they are as slow with none of the suspects.
    """
    losses = {file.path: file.change.seconds for file in evidence.files if file.change and file.change.seconds > 0}
    witnesses = sorted(losses, key=lambda path: -losses[path])[:_WITNESSES]
    loss = sum(losses[path] for path in witnesses)

    def seconds(side: Side, path: str) -> float:
        sample = sandbox.sample(side, path) if path in sandbox.files(side) else None
        return float(sample["seconds"]) if sample else 0

    def is_slower_with_first(count: int) -> bool:
        leave_out(suspects[count:])
        pairs = ([seconds("after", path) - seconds("before", path) for _ in range(_SAMPLES)] for path in witnesses)
        return sum(map(median, pairs)) > loss / 2

    sandbox.progress.stage("Finding the change that makes a pass slower")
    if not suspects or is_slower_with_first(0):
        return None
    good, bad = 0, len(suspects)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if is_slower_with_first(middle) else (middle, bad)
    return Slowdown(suspects[good], loss, tuple(witnesses))
