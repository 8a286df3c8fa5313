"""Rewrites, proves, and only then writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.options import EvidenceOptions, Progress
from dagfix.evidence.results import Evidence
from dagfix.rewrite.disk.lock import locked
from dagfix.rewrite.disk.writing import refuse_if_interrupted, write
from dagfix.rewrite.engine.outcome import Answer, ChangeId, Rewrite
from dagfix.workflows.rewriting import Rewriter


@contextmanager
def sole_writer(root: Path) -> Iterator[None]:
    with locked(root):
        refuse_if_interrupted(root)
        yield


def proved(
    rewriter: Rewriter, rewrite: Rewrite, airflow: Airflow, options: EvidenceOptions, progress: Progress
) -> tuple[Rewrite, Evidence]:
    """The rewrite less what the proof rejects."""
    from dagfix.workflows.verify import verify

    return verify(rewriter.project, rewrite, partial(_replay, rewriter, rewrite), airflow, options, progress)


def save(rewriter: Rewriter, rewrite: Rewrite) -> None:
    """Call it as the `sole_writer`."""
    related = [finding.change.paths for finding in rewrite.applied if finding.change]
    related += map(rewriter.project.loads, rewrite.changed)
    write(rewriter.workspace.layout.root, rewrite.changed, related)


def _replay(rewriter: Rewriter, rewrite: Rewrite, refused: set[ChangeId]) -> Rewrite:
    """Nobody is asked again, so a change that shows up only now is not made."""
    answers = {change: answer for change, answer in rewrite.answers.items() if change not in refused}
    return rewriter.run(lambda proposal: answers.get(proposal.id, Answer.REFUSE))
