"""Proves and times any two versions of a project."""

from dagfix.analysis.project import Project
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.options import SILENT, EvidenceOptions, Progress
from dagfix.evidence.proof.prover import Prover
from dagfix.evidence.proof.source_facts import SourceFacts
from dagfix.evidence.results import Evidence
from dagfix.evidence.sandbox.session import open_sandbox
from dagfix.evidence.summary import gather_evidence
from dagfix.rewrite.engine.intended import InlinedSubDag


def compare(
    old: Project, new: Project, airflow: Airflow, options: EvidenceOptions, progress: Progress = SILENT
) -> Evidence:
    """Paths are those of `new`. Nothing is declared, so only a SubDAG's move into a group counts as intended."""
    with open_sandbox(old, new, airflow, options, progress) as sandbox:
        parsed = {*sandbox.files("before"), *sandbox.files("after")}
        paths = sorted(path for path in parsed if new.layout.in_scope(new.layout.root / path))
        if not paths:
            raise DagfixError("Airflow parses no file on either side: none passes safe mode and .airflowignore.")
        prover = Prover(sandbox, SourceFacts([old, new]), code_is_new=True)
        sandbox.first_loads([path for path in paths if path in sandbox.files("before")])
        title = "Comparing the DAGs" if options.verify else "Loading the new DAG files"
        return gather_evidence(sandbox, sandbox.each(title, paths, lambda path: prover.judge(path, [InlinedSubDag()])))
