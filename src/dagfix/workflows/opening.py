"""Opens the project that a command works on."""

from dataclasses import dataclass
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.project.loading import load_workspace
from dagfix.project.workspace import Workspace


@dataclass(frozen=True)
class Request:
    paths: tuple[Path, ...]
    target_version: tuple[int, int] | None = None
    variables_file: Path | None = None
    airflow: str | None = None


def open_workspace(request: Request) -> Workspace:
    workspace = load_workspace(
        request.paths, target_version=request.target_version, variables_file=request.variables_file
    )
    require_dags(workspace, request.paths)
    return workspace


def require_dags(workspace: Workspace, paths: tuple[Path, ...]) -> None:
    layout = workspace.layout
    if not workspace.parsed_by_airflow and not any(layout.in_scope(file.path) for file in workspace.unreadable):
        raise DagfixError(
            f"no DAG files in {', '.join(map(str, paths))}: Airflow parses the .py files that have the words "
            "'airflow' and 'dag' and that .airflowignore does not list"
        )
