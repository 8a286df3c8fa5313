"""Proves and times a rewrite before it is written."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from dagfix.analysis.project import Project
from dagfix.evidence.options import SILENT, Progress
from dagfix.evidence.proof.blame import Replay, Trial
from dagfix.evidence.results import AllowUnproved, ChangeVerdict, Evidence, Slowdown, allow_none
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.evidence.summary import gather_evidence
from dagfix.evidence.timing.slowdown import find_slowdown
from dagfix.rewrite.engine.outcome import ChangeId, Finding, Rewrite
from dagfix.workflows.measured_findings import with_slowdowns


def verify(
    project: Project,
    rewrite: Rewrite,
    replay: Replay,
    sandbox: Sandbox,
    allow_unproved: AllowUnproved = allow_none,
    progress: Progress = SILENT,
    for_parse_time: Collection[str] = (),
) -> tuple[Rewrite, Evidence]:
    """The rewrite less what the proof rejects or holds back. `replay` makes it again with some changes refused.

    While a pass is slower, the change that causes it is dropped too, if its codemod is one of `for_parse_time`.
    """
    slowdowns: list[Slowdown] = []
    allow_unproved = _asking_once(allow_unproved)

    def without(refused: set[ChangeId]) -> Rewrite:
        return replay(refused | {each.finding.id for each in slowdowns})

    while True:
        trial = Trial(project, rewrite, without, sandbox, progress)
        verdicts = trial.run(allow_unproved)
        evidence = gather_evidence(sandbox, trial.judgements, trial.rejected)
        evidence = replace(evidence, changes=verdicts, slowdowns=tuple(slowdowns))
        suspects = [finding for finding in trial.rewrite.applied if finding.codemod in for_parse_time]
        dropped = {finding.id for finding in rewrite.applied} - {finding.id for finding in trial.rewrite.applied}
        found = None
        if suspects and evidence.slower_than(0):
            try:
                found = find_slowdown(sandbox, evidence, suspects, partial(_leave_out, sandbox, without, dropped))
            except KeyboardInterrupt:
                evidence = replace(evidence, interrupted=True)
        if found is None:
            return with_slowdowns(trial.rewrite, slowdowns), evidence
        slowdowns.append(found)
        rewrite = without(set())


def _leave_out(sandbox: Sandbox, replay: Replay, dropped: set[ChangeId], findings: Sequence[Finding]) -> None:
    changed = replay(dropped | {finding.id for finding in findings}).changed
    sandbox.rewrite({path: source.encode() for path, source in changed.items()})


def _asking_once(allow_unproved: AllowUnproved) -> AllowUnproved:
    answers: dict[ChangeId, bool] = {}

    def allowed(unproved: Sequence[ChangeVerdict]) -> Sequence[ChangeVerdict]:
        if new := [each for each in unproved if each.finding.id not in answers]:
            picked = {each.finding.id for each in allow_unproved(new)}
            answers.update((each.finding.id, each.finding.id in picked) for each in new)
        return [each for each in unproved if answers[each.finding.id]]

    return allowed
