"""What `apply`, `measure` and `compare` share: the Airflow to load on, the progress display and the reports."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import click

from dagfix.cli.progress import TerminalProgress
from dagfix.cli.terminal import can_ask, stderr
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow
from dagfix.evidence.environment.variables import may_be_passed_on
from dagfix.evidence.options import EvidenceOptions
from dagfix.evidence.sandbox.secrets import read_connections
from dagfix.evidence.temporary import remove_abandoned_folders
from dagfix.project.env_files import read_env_file
from dagfix.project.workspace import Workspace
from dagfix.report.files import check_report_path, write_report
from dagfix.report.run import Run
from dagfix.report.text import say
from dagfix.words import some
from dagfix.workflows.opening import Request, open_airflow


@dataclass
class Loading:
    """Its fields, but for the last, are options of the command line."""

    requirements: Sequence[Path]
    connections_file: Path | None
    allow_network: bool
    reports: Sequence[Path]
    python: str | None
    assignments: Sequence[str] = field(repr=False)
    env_files: Sequence[Path]
    file_timeout: float | None
    keep_going: bool
    lookup_cost: float | None
    no_verify: bool = False
    no_measure: bool = False
    progress: TerminalProgress = field(default_factory=lambda: TerminalProgress(stderr()))

    def __post_init__(self) -> None:
        """A bad file is named now, and not after an install or the answers at the prompt."""
        if self.connections_file:
            read_connections(self.connections_file)
        for path in self.requirements:
            if not os.path.exists(path):
                raise DagfixError(f"{path} does not exist")
        for path in self.reports:
            check_report_path(path)
        self._environment = _given_environment(self.env_files, self.assignments)
        self._network_agreed = False

    @property
    def options(self) -> EvidenceOptions:
        confirm = self._confirm if can_ask() else None
        return EvidenceOptions(
            self.connections_file,
            self.allow_network,
            confirm,
            not self.no_verify,
            not self.no_measure,
            self.file_timeout or EvidenceOptions.seconds_per_file,
            environment=self._environment,
            stop_early=not self.keep_going,
            lookup_seconds=self.lookup_cost,
        )

    @property
    def repeated_words(self) -> list[str]:
        """What a suggested command needs in order to load the files in the same way."""
        words = [word for path in self.requirements for word in ("--requirements", str(path))]
        if self.connections_file:
            words += ["--connections", str(self.connections_file)]
        if self.python:
            words += ["--python", self.python]
        words += [word for path in self.env_files for word in ("--env-file", str(path))]
        # A value is never printed.
        words += [word for it in self.assignments for word in ("--env", f"{it.partition('=')[0]}=...")]
        if self.file_timeout:
            words += ["--file-timeout", f"{self.file_timeout:g}"]
        if self.lookup_cost is not None:
            words += ["--lookup-cost", f"{self.lookup_cost:g}"]
        switches = {"--allow-network": self.allow_network, "--keep-going": self.keep_going}
        return words + [switch for switch, is_on in switches.items() if is_on]

    def find_airflow(self, request: Request, workspace: Workspace) -> Airflow | None:
        remove_abandoned_folders()
        if withheld := sorted(name for name in self._environment if not may_be_passed_on(name, is_given=True)):
            say(stderr(), f"Not passed on, since the sandbox has its own: {some(withheld, 5)}.", "dim")
        with closing(self.progress):
            airflow = open_airflow(request, workspace, self.requirements, self.python, self.options, self.progress)
        if airflow:
            say(stderr(), f"Loading on Airflow {airflow.version}, from {airflow.origin}: {airflow.python}", "dim")
        return airflow

    def require_airflow(self, request: Request, workspace: Workspace) -> Airflow:
        airflow = self.find_airflow(request, workspace)
        if airflow is None:
            raise DagfixError(f"no Airflow was found; {how_to_get_airflow(workspace)}")
        return airflow

    def protect_inputs(self, workspace: Workspace) -> None:
        """A report may not take the place of a file that this run reads."""
        given = filter(None, (self.connections_file, *self.env_files, *self.requirements))
        inputs = [path for path in (*given, *workspace.variables_files, *workspace.sources) if os.path.exists(path)]
        for report in filter(os.path.exists, self.reports):
            if any(report.samefile(path) for path in inputs):
                raise DagfixError(f"cannot write the report {report}: dagfix reads that file; choose another name")

    def write_reports(self, run: Run) -> None:
        for path in self.reports:
            write_report(path, run)
        if self.reports:
            say(stderr())
            say(stderr(), f"Report: {', '.join(map(str, self.reports))}")

    def _confirm(self, question: str) -> bool:
        self.progress.close()
        self._network_agreed = self._network_agreed or click.confirm(question, default=False, err=True)
        return self._network_agreed


def _given_environment(files: Sequence[Path], assignments: Sequence[str]) -> dict[str, str]:
    values = {name: value for path in files for name, value in read_env_file(path).items()}
    for name, equals, value in (assignment.partition("=") for assignment in assignments):
        if not (name and equals):
            raise DagfixError("--env takes KEY=VALUE")
        values[name] = value
    return values


def how_to_get_airflow(workspace: Workspace) -> str:
    version = "{}.{}".format(*workspace.target) if workspace.target and workspace.target >= (2, 0) else "2.11"
    return f"pass --airflow PYTHON for an interpreter that has it, or --airflow {version} to install one"
