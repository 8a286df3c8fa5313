"""Times both sides of the judged files, and puts the evidence together."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dagfix.evidence.proof.judgement import Judgement
from dagfix.evidence.results import Estimate, Evidence, FileEvidence, Rejection, Totals, Verdict
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.scratch import Side
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.evidence.timing import stats
from dagfix.evidence.timing.parses import dags_to_time_cold, parse_of
from dagfix.evidence.timing.sampling import Timer

_ROUNDS_IF_ROUGH = 20


def gather_evidence(
    sandbox: Sandbox, judgements: Mapping[str, Judgement], rejected: Sequence[Rejection] = ()
) -> Evidence:
    """An interrupt ends only the timing. Nothing can be loaded after that."""
    differs = functools.cache(sandbox.scratch.differs)
    touched = {path for path, each in judgements.items() if any(map(differs, {path, *each.files}))}
    loadable = {path: _loads(each) for path, each in judgements.items() if not _failed(each)}

    def evidence(timer: Timer | None, untimed_because: str) -> Evidence:
        changes = timer.changes() if timer else {}
        files = [
            _file(sandbox, path, judgements[path], timer, changes.get(path), path in touched, untimed_because)
            for path in sorted(judgements)
        ]
        return Evidence(
            sandbox.conditions(),
            tuple(files),
            _totals(files),
            stats.duration(timer.floor.seconds) if timer else None,
            tuple(migration for path in sorted(judgements) for migration in judgements[path].comparison.migrations),
            tuple(rejected),
            sandbox.options.verify,
            sandbox.options.measure,
            fixed_seconds=timer.fixed_seconds if timer else None,
        )

    if not (sandbox.options.measure and loadable):
        return evidence(None, "timing was off (--no-measure)")
    try:
        return evidence(_time(sandbox, loadable, touched), "it loads only some of the time")
    except KeyboardInterrupt:
        sandbox.lanes.stop()
        return replace(evidence(None, "the timing was interrupted"), interrupted=True)


def _time(sandbox: Sandbox, loads: dict[str, dict[Side, Load]], touched: set[str]) -> Timer:
    timer = Timer(sandbox)
    timer.run(loads)
    timer.settle(lambda: stats.unclear_parts(timer.changes()))
    cold = dags_to_time_cold(sandbox, {path: loads[path] for path in timer.samples})
    # No warm parse shows what a worker saves by building only its own DAG.
    of_many_dags = [p for p in cold if p in touched and any(len(its.parse().dags) > 1 for its in loads[p].values())]
    timer.run_cold(cold, touched.__contains__, of_many_dags)
    timer.run_more(
        "Narrowing the intervals of what changed",
        lambda: [path for path, change in timer.changes().items() if stats.is_rough(*change)],
        _ROUNDS_IF_ROUGH,
    )
    return timer


def _loads(judgement: Judgement) -> dict[Side, Load]:
    sides: dict[Side, Load | None] = {"before": judgement.before, "after": judgement.after}
    return {side: load for side, load in sides.items() if load}


def _failed(judgement: Judgement) -> bool:
    return any(load.failure for load in _loads(judgement).values())


def _file(
    sandbox: Sandbox,
    path: str,
    judgement: Judgement,
    timer: Timer | None,
    timed: tuple[Estimate, float] | None,
    touched: bool,
    untimed_because: str,
) -> FileEvidence:
    parses = {side: parse_of(sandbox, side, path, load, timer) for side, load in _loads(judgement).items()}
    change = timed[0] if timed else None
    verdict: Verdict = stats.verdict(*timed) if timed else "unmeasured"
    unmeasured_because = "" if timed else "it does not load" if _failed(judgement) else untimed_because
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
        tuple(judgement.comparison.unsteady),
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
