"""`dagfix measure`."""

from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from dagfix.analysis.project import Project
from dagfix.cli.evidence_run import Loading
from dagfix.cli.python_too_old import say_if_python_is_too_old
from dagfix.cli.terminal import stderr, stdout
from dagfix.report.document import measurement_json
from dagfix.report.run import Run
from dagfix.report.timing import print_measurement
from dagfix.workflows.measure import measure
from dagfix.workflows.opening import Request, open_workspace


def run_measure(
    paths: tuple[Path, ...],
    iterations: int | None,
    order: Literal["asc", "desc"],
    skip_unchanged: bool,
    reset_history: bool,
    output_format: str,
    airflow: str | None,
    variables_file: Path | None,
    **loading_options: Any,
) -> int:
    loading = Loading(**loading_options)
    request = Request(paths, variables_file=variables_file, airflow=airflow)
    workspace = open_workspace(request)
    loading.protect_inputs(workspace)
    project = Project(workspace)
    say_if_python_is_too_old(project.unreadable)
    found = loading.require_airflow(request, workspace)
    with closing(loading.progress):
        measurement = measure(
            project,
            found,
            loading.options,
            loading.progress,
            iterations=iterations,
            order=order,
            skip_unchanged=skip_unchanged,
            reset_history=reset_history,
        )
    if output_format == "json":
        print(measurement_json(measurement), flush=True)
    print_measurement(stderr() if output_format == "json" else stdout(), measurement)
    loading.write_reports(Run(workspace.layout, measurement=measurement))
    return 1 if any(file.seconds is None for file in measurement.files) else 0
