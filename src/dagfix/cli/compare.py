"""`dagfix compare`."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from dagfix.analysis.project import Project
from dagfix.cli.evidence_run import Loading
from dagfix.cli.terminal import stderr
from dagfix.errors import DagfixError
from dagfix.report.headline import time_saved
from dagfix.report.run import Run
from dagfix.report.text import say
from dagfix.report.timing import print_evidence
from dagfix.report.verdicts import print_proved
from dagfix.workflows.compare import compare
from dagfix.workflows.opening import Request, open_older, open_workspace
from dagfix.workflows.revisions import checked_out


def run_compare(
    old: str,
    new: Path,
    fail_slower: float | None,
    airflow: str | None,
    old_airflow: str | None,
    variables_file: Path | None,
    **loading_options: Any,
) -> int:
    loading = Loading(**loading_options)
    if old_airflow and (loading.no_verify or fail_slower is not None):
        raise DagfixError("--old-airflow proves, and times nothing; leave out --no-verify and --fail-slower")
    loading.no_measure |= old_airflow is not None
    if loading.no_measure and loading.no_verify:
        raise DagfixError("with both --no-verify and --no-measure there is nothing to compare")
    if loading.no_measure and fail_slower is not None:
        raise DagfixError("--fail-slower needs timing; leave out --no-measure")
    request = Request((new,), variables_file=variables_file, airflow=airflow, upgraded=old_airflow is not None)
    workspace = open_workspace(request)
    loading.protect_inputs(workspace)
    with checked_out(old, new) as old_path:
        older, on_older = open_older(old_path, workspace), None
        if old_airflow:
            old_request = Request((old_path,), variables_file=variables_file, airflow=old_airflow)
            older = replace(open_workspace(old_request), variables=workspace.variables)
            on_older = loading.require_airflow(old_request, older)
        found = loading.require_airflow(request, workspace)
        with closing(loading.progress):
            evidence = compare(Project(older), Project(workspace), found, loading.options, loading.progress, on_older)
    console = stderr()
    run = Run(workspace.layout, evidence, compared=(old, str(new)))
    print_proved(console, run, time_saved(run))
    print_evidence(console, evidence, list_intended=True)
    too_slow = fail_slower is not None and evidence.slower_than(fail_slower)
    if too_slow:
        say(console, f"That is more than the {fail_slower:g}% that --fail-slower allows.", "bold red")
    loading.write_reports(run)
    if evidence.interrupted:
        raise KeyboardInterrupt
    return 1 if evidence.different or evidence.uncompared or too_slow or evidence.shows_nothing else 0
