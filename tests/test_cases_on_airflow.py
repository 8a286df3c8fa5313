"""Each case of before_after/ that changes something passes dagfix's own proof, as far as it loads."""

from functools import partial

import pytest

from cases import CASES, load
from dagfix.evidence.environment.airflows import airflow_of
from dagfix.evidence.options import SILENT, EvidenceOptions
from dagfix.evidence.results import allow_all
from dagfix.evidence.sandbox.session import open_sandbox
from dagfix.rewrite.engine.outcome import accept_all, accept_safe
from dagfix.workflows.rewriting import Rewriter
from dagfix.workflows.verify import verify
from dagfix_codemods import CODEMODS

# A case of `upgrade` shows one codemod, which alone gives nothing that Airflow 3 loads.
CHANGING = [case for case in CASES if case.expected.name == "after" and "from" not in case.options]


@pytest.mark.airflow
@pytest.mark.parametrize("case", CHANGING, ids=str)
def test_the_proof_rejects_nothing(case, tmp_path, airflow2, airflow3):
    select = case.options.get("select", [case.folder.parent.name])
    workspace = load(case.copy_to(tmp_path), case.target).workspace
    rewriter = Rewriter(workspace, [codemod for codemod in CODEMODS if codemod.name in select])
    rewrite = rewriter.run(accept_all if case.options.get("unsafe") else accept_safe)
    airflow = airflow_of(airflow3 if case.target and case.target >= (3, 0) else airflow2, "the tests")
    project = rewriter.project
    with open_sandbox(project, project, airflow, EvidenceOptions(measure=False), SILENT) as sandbox:
        _, evidence = verify(project, rewrite, partial(rewriter.replay, rewrite), sandbox, allow_all)
    # A decision may alter the DAG in the way that its caveat says.
    assert [each.reason for each in evidence.rejected if not each.finding.reason] == []
    if not any(verdict.status == "proved" for verdict in evidence.changes):
        pytest.skip(f"not proved: {next((verdict.doubt for verdict in evidence.changes), 'it changes only comments')}")
