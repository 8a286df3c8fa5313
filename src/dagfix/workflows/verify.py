"""Proves and times a rewrite before it is written."""

from dataclasses import replace

from dagfix.analysis.project import Project
from dagfix.evidence.options import SILENT, Progress
from dagfix.evidence.proof.blame import Replay, Trial
from dagfix.evidence.results import AllowUnproved, Evidence, allow_none
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.evidence.summary import gather_evidence
from dagfix.rewrite.engine.outcome import Rewrite


def verify(
    project: Project,
    rewrite: Rewrite,
    replay: Replay,
    sandbox: Sandbox,
    allow_unproved: AllowUnproved = allow_none,
    progress: Progress = SILENT,
) -> tuple[Rewrite, Evidence]:
    """The rewrite less what the proof rejects or holds back. `replay` makes it again with some changes refused."""
    trial = Trial(project, rewrite, replay, sandbox, progress)
    verdicts = trial.run(allow_unproved)
    evidence = gather_evidence(sandbox, trial.judgements, progress, trial.rejected)
    return trial.rewrite, replace(evidence, changes=verdicts)
