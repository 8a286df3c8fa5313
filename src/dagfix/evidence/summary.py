"""Times both sides of the judged files, and puts the evidence together."""

import functools
from collections.abc import Mapping, Sequence

from dagfix.evidence.options import Progress
from dagfix.evidence.proof.judgement import Judgement
from dagfix.evidence.results import Estimate, Evidence, FileEvidence, Rejection, Totals, Verdict
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.scratch import Side
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.evidence.timing import stats
from dagfix.evidence.timing.sampling import Samples, Timer

_ROUNDS_IF_ROUGH = 20
_LEAST_SPARE_SECONDS = 10


def gather_evidence(
    sandbox: Sandbox, judgements: Mapping[str, Judgement], progress: Progress, rejected: Sequence[Rejection] = ()
) -> Evidence:
    timer = Timer(sandbox, progress)
    differs = functools.cache(sandbox.scratch.differs)
    touched = {path for path, each in judgements.items() if any(map(differs, {path, *each.files}))}
    loadable = {path: list(_loads(each)) for path, each in judgements.items() if not _failed(each)}
    if sandbox.options.measure and loadable:
        _time(timer, loadable)
        timer.run_cold(touched.__contains__)
    files = [
        _file(path, judgements[path], timer, path in touched, sandbox.options.measure) for path in sorted(judgements)
    ]
    floor = stats.duration(timer.floor.seconds) if timer.floor.seconds else None
    return Evidence(
        sandbox.conditions(),
        tuple(files),
        _totals(files),
        floor,
        tuple(migration for path in sorted(judgements) for migration in judgements[path].comparison.migrations),
        tuple(rejected),
        sandbox.options.verify,
        sandbox.options.measure,
    )


def _time(timer: Timer, files: Mapping[str, Sequence[Side]]) -> None:
    def changes() -> dict[str, tuple[Estimate, float]]:
        return {path: _change(sides) for path, sides in timer.samples.items()}

    timer.run(files)
    budget = timer.elapsed * 4 / 3
    timer.settle(lambda: stats.unclear_parts(changes()))
    timer.run_more(
        "Narrowing the intervals of what changed",
        lambda: [path for path, change in changes().items() if stats.is_rough(*change)],
        _ROUNDS_IF_ROUGH,
        max(budget - timer.elapsed, _LEAST_SPARE_SECONDS),
    )


def _loads(judgement: Judgement) -> dict[Side, Load]:
    sides: dict[Side, Load | None] = {"before": judgement.before, "after": judgement.after}
    return {side: load for side, load in sides.items() if load}


def _failed(judgement: Judgement) -> bool:
    return any(load.failure for load in _loads(judgement).values())


def _change(sides: dict[Side, Samples]) -> tuple[Estimate, float]:
    """After minus before, and the time before. A side on which the file is not parsed takes no time."""
    nothing = Samples([0.0] * len(next(iter(sides.values())).seconds))
    before, after = sides.get("before", nothing).seconds, sides.get("after", nothing).seconds
    return stats.estimate([new - old for old, new in zip(before, after, strict=True)]), stats.estimate(before).seconds


def _file(path: str, judgement: Judgement, timer: Timer, touched: bool, measured: bool) -> FileEvidence:
    parses = {side: timer.parse(side, path, load) for side, load in _loads(judgement).items()}
    change, unmeasured_because = None, ""
    verdict: Verdict = "unmeasured"
    if path in timer.samples:
        change, base = _change(timer.samples[path])
        verdict = stats.verdict(change, base)
    elif _failed(judgement):
        unmeasured_because = "it does not load"
    else:
        unmeasured_because = "it loads only some of the time" if measured else "timing was off (--no-measure)"
    return FileEvidence(
        path,
        parses.get("before"),
        parses.get("after"),
        verdict,
        change,
        judgement.proof,
        tuple(judgement.comparison.differences),
        touched or len(parses) == 1,
        tuple(sorted({path, *judgement.files})),
        judgement.unproved_because if judgement.proof == "unproved" else "",
        unmeasured_because,
        tuple(judgement.comparison.unchecked),
        tuple(sorted(judgement.comparison.edited_functions)),
        judgement.doubt.cure if judgement.doubt else "",
        judgement.has_dags,
    )


def _totals(files: Sequence[FileEvidence]) -> Totals | None:
    timed = [file for file in files if file.change]
    if not timed:
        return None
    before = sum(file.before_seconds or 0 for file in timed)
    change = stats.total(file.change for file in timed if file.change)
    return Totals(
        len(timed),
        before,
        sum(file.after_seconds or 0 for file in timed),
        change,
        stats.verdict(change, before),
        sum(file.before.cpu_seconds or 0 for file in timed if file.before),
        sum(file.after.cpu_seconds or 0 for file in timed if file.after),
    )
