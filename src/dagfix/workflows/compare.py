"""Proves and times any two versions of a project."""

from dataclasses import replace

from dagfix.analysis.project import Project
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.options import SILENT, EvidenceOptions, Progress
from dagfix.evidence.proof.judgement import Judgement
from dagfix.evidence.proof.prover import Prover
from dagfix.evidence.results import Doubt, Evidence
from dagfix.evidence.sandbox.session import Sandbox, open_sandbox
from dagfix.evidence.summary import gather_evidence
from dagfix.rewrite.engine.intended import InlinedSubDag
from dagfix.words import some


def compare(
    old: Project,
    new: Project,
    airflow: Airflow,
    options: EvidenceOptions,
    progress: Progress = SILENT,
    old_airflow: Airflow | None = None,
) -> Evidence:
    """Paths are those of `new`. Nothing is declared, so only a SubDAG's move into a group counts as intended."""
    with open_sandbox(old, new, airflow, options, progress, old_airflow) as sandbox:
        parsed = {*sandbox.files("before"), *sandbox.files("after")}
        paths = sorted(path for path in parsed if new.layout.in_scope(new.layout.root / path))
        if not paths:
            raise DagfixError("Airflow parses no file on either side: none passes safe mode and .airflowignore.")
        title = "Comparing the DAGs" if options.verify else "Loading the new DAG files"
        judgements = Prover(sandbox, code_is_new=True).judge_all(title, paths, lambda _: [InlinedSubDag()])
        return gather_evidence(sandbox, _with_unreached_edits(sandbox, judgements))


def _with_unreached_edits(sandbox: Sandbox, judgements: dict[str, Judgement]) -> dict[str, Judgement]:
    """A file is not proved if it imports a changed module on a branch that no load of any file took."""
    reached = {file for judgement in judgements.values() for file in judgement.files}

    def doubted(path: str, judgement: Judgement) -> Judgement:
        unreached = sorted(filter(sandbox.scratch.differs, sandbox.source.may_load(path) - reached))
        if not unreached or judgement.proof != "same" or not judgement.has_dags:
            return judgement
        cause = f"{some(unreached, 2)} has changed, and is imported only on a branch that was not taken"
        doubt = Doubt(cause, "Give the values that take that branch, with --env or --variables.")
        return replace(judgement, doubt=doubt, other_files=judgement.other_files.union(unreached))

    return {path: doubted(path, judgement) for path, judgement in judgements.items()}
