"""Proves and times a rewrite before it is written."""

from dagfix.analysis.project import Project
from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.options import SILENT, EvidenceOptions, Progress
from dagfix.evidence.proof.blame import Replay, Trial
from dagfix.evidence.results import Evidence
from dagfix.evidence.sandbox.session import open_sandbox
from dagfix.evidence.summary import gather_evidence
from dagfix.rewrite.engine.outcome import Rewrite


def verify(
    project: Project,
    rewrite: Rewrite,
    replay: Replay,
    airflow: Airflow,
    options: EvidenceOptions,
    progress: Progress = SILENT,
) -> tuple[Rewrite, Evidence]:
    """The rewrite less the changes that the proof rejects. `replay` makes it again with some changes refused."""
    with open_sandbox(project, project, airflow, options, progress) as sandbox:
        trial = Trial(project, rewrite, replay, sandbox, progress)
        trial.run()
        return trial.rewrite, gather_evidence(sandbox, trial.judgements, progress, trial.rejected)
