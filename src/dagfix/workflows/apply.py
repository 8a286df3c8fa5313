"""Rewrites, proves, and only then writes. It knows no terminal, and no codemod by name."""

import gc
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.options import SILENT, EvidenceOptions, Progress
from dagfix.evidence.results import AllowUnproved, Evidence, Parse, allow_none
from dagfix.project.workspace import Workspace
from dagfix.rewrite.disk.lock import locked
from dagfix.rewrite.disk.writing import refuse_if_interrupted, write
from dagfix.rewrite.engine.outcome import Approve, Rewrite
from dagfix.workflows.freshness import refuse_if_edited
from dagfix.workflows.rewriting import Rewriter


@dataclass(frozen=True)
class Proving:
    """Where and how a rewrite is proved and timed."""

    airflow: Airflow
    options: EvidenceOptions
    allow_unproved: AllowUnproved = allow_none
    progress: Progress = SILENT
    even_if_unchanged: bool = False
    """For a report, which shows the parse time too."""


@dataclass(frozen=True)
class Plan:
    """What is ready to be written."""

    rewriter: Rewriter
    rewrite: Rewrite
    evidence: Evidence | None
    started: float
    parses: Mapping[str, Parse] = field(default_factory=dict)
    """Each file as Airflow parses it afterwards, if it was loaded."""

    @property
    def needs_attention(self) -> bool:
        """With the proof on, anything short of every change proved."""
        evidence = self.evidence
        doubted = evidence and (evidence.rejected or any(each.status != "proved" for each in evidence.changes))
        return bool(doubted or self.rewriter.unreadable_in_scope)


@contextmanager
def sole_writer(root: Path) -> Iterator[None]:
    with locked(root):
        refuse_if_interrupted(root)
        yield


def make_plan(rewriter: Rewriter, approve: Approve, proving: Proving | None = None) -> Plan:
    """The changes that are approved, less what the proof rejects or holds back. It writes nothing."""
    started = time.time()
    if proving is None:
        return Plan(rewriter, rewriter.run(approve), None, started)

    from dagfix.evidence.profile.collect import profile
    from dagfix.evidence.sandbox.session import open_sandbox
    from dagfix.evidence.timing.parses import parse_of
    from dagfix.workflows.measured_findings import with_costliest_lines, with_savings_to_scale
    from dagfix.workflows.verify import verify

    project, progress = rewriter.project, proving.progress
    for_parse_time = [codemod.name for codemod in rewriter.codemods if codemod.is_for_parse_time]
    with open_sandbox(project, project, proving.airflow, proving.options, progress) as sandbox:
        rewriter = replace(rewriter, costs=profile(sandbox, project))
        progress.stage("Finding what to change")
        project, rewrite = rewriter.project, rewriter.run(approve)
        if rewrite.applied or proving.even_if_unchanged:
            # Each replay leaves a whole analysis behind.
            gc.freeze()
            gc.enable()
            replay = partial(rewriter.replay, rewrite)
            rewrite, evidence = verify(
                project, rewrite, replay, sandbox, proving.allow_unproved, progress, for_parse_time
            )
            rewrite = with_savings_to_scale(rewrite, project, evidence)
            parses = {file.path: file.after for file in evidence.files if file.after}
        else:
            evidence, paths = None, map(project.layout.relative, rewriter.costs.files)
            parses = {path: parse_of(sandbox, "before", path, sandbox.first_load(path)) for path in paths}
    if for_parse_time:
        rewrite = with_costliest_lines(project, rewrite, parses)
    return Plan(rewriter, rewrite, evidence, started, parses)


def save(plan: Plan, reopen: Callable[[], Workspace]) -> None:
    """Call it as the `sole_writer`. `reopen` reads the project again, to see whether it was edited meanwhile."""
    rewriter, rewrite = plan.rewriter, plan.rewrite
    if not rewrite.changed:
        return
    refuse_if_edited(rewriter, rewrite, plan.evidence, plan.started, reopen())
    related = [finding.change.paths for finding in rewrite.applied if finding.change]
    related += map(rewriter.project.loads, rewrite.changed)
    write(rewriter.workspace.layout.root, rewrite.changed, related)
