"""Opens the project that a command works on, and finds its Airflow."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dagfix.catalog.shipped import VERSIONS
from dagfix.errors import DagfixError
from dagfix.evidence.environment.airflows import Airflow, find_airflow, is_version
from dagfix.evidence.options import EvidenceOptions, Progress
from dagfix.project.config import load_settings
from dagfix.project.environments import ChosenAirflow, airflow_in, default_environments
from dagfix.project.folders import find_root, named_paths
from dagfix.project.load_workspace import load_workspace
from dagfix.project.release import release
from dagfix.project.settings import Settings
from dagfix.project.source import Source
from dagfix.project.workspace import Workspace

_FROM_SETTINGS = "the settings' Airflow"


@dataclass(frozen=True)
class Request:
    paths: tuple[Path, ...]
    target_version: tuple[int, int] | None = None
    variables_file: Path | None = None
    airflow: str | None = None
    upgraded: bool = False
    """`airflow` is a newer version than the one that the project's pins are for."""
    rewritten: Mapping[Path, Source] = field(default_factory=dict)
    """Files that it must be able to load in the place of those on disk."""


def open_workspace(request: Request) -> Workspace:
    """The same for `check`, `--dry-run` and `apply`, so that they agree. It installs nothing."""
    root = find_root(named_paths(request.paths))
    workspace = load_workspace(
        request.paths,
        root=root,
        target_version=request.target_version,
        variables_file=request.variables_file,
        airflow=_chosen_airflow(request.airflow, root),
    )
    if not workspace.parsed_by_airflow and not any(workspace.layout.in_scope(f.path) for f in workspace.unreadable):
        raise DagfixError(
            f"no DAG files in {', '.join(map(str, request.paths))}: Airflow parses the .py files that have the "
            "words 'airflow' and 'dag' and that .airflowignore does not list"
        )
    return workspace


def open_older(path: Path, newer: Workspace) -> Workspace:
    """The other side of a comparison, which may have no DAG yet. Both sides get the same Airflow and Variables."""
    older = load_workspace([path], target_version=newer.target)
    return replace(older, variables=newer.variables, site_packages=newer.site_packages)


def open_airflow(
    request: Request,
    workspace: Workspace,
    requirements: Sequence[Path],
    python: str | None,
    options: EvidenceOptions,
    progress: Progress,
) -> Airflow | None:
    """The Airflow for proof and timing. A version is installed on first use."""
    root = workspace.layout.root
    configured = None if request.airflow else _configured(workspace.settings, root)
    choice = request.airflow or configured
    found: Airflow | None
    if choice and is_version(choice):
        from dagfix.evidence.environment.recipes import Wishes
        from dagfix.evidence.project_airflow import project_airflow

        found = project_airflow(
            workspace, choice, Wishes(requirements, python, request.upgraded), options, progress, request.rewritten
        )
    elif requirements or python:
        flag = "--requirements" if requirements else "--python"
        raise DagfixError(f"{flag} needs --airflow VERSION: dagfix installs nothing into your own environment.")
    else:
        found = find_airflow(choice, root)
    return replace(found, origin=_FROM_SETTINGS) if found and configured else found


def _configured(settings: Settings, root: Path) -> str | None:
    """A path in the settings starts at the project root."""
    choice = settings.airflow
    if choice and not is_version(choice) and ("/" in choice or (root / choice).exists()):
        return str(root / os.path.expanduser(choice))
    return choice


def _chosen_airflow(flag: str | None, root: Path) -> ChosenAirflow | None:
    choice = flag or _configured(load_settings(root), root)
    origin = "--airflow" if flag else _FROM_SETTINGS
    if choice is None:
        return next(filter(None, (airflow_in(folder, name) for folder, name in default_environments(root))), None)
    if is_version(choice):
        major, *minor = map(int, re.findall(r"\d+", choice))
        newest = max(known for known in VERSIONS if known[0] == major)
        return ChosenAirflow(release(major, *minor[:2]) if minor else newest, origin)
    # Only an interpreter named on the command line is run: the settings may come with an untrusted pull request.
    if flag and (found := find_airflow(flag, root)):
        return ChosenAirflow(found.release, origin, found.site_packages)
    return airflow_in(Path(choice), origin)
