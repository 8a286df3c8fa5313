"""Tells which Airflow a Python environment has from the names of its folders, without running anything."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from dagfix.project.release import release

_METADATA = re.compile(r"apache_airflow(?:_core)?-([23])\.(\d+)\.(\d*).*dist-info")


@dataclass(frozen=True)
class ChosenAirflow:
    version: tuple[int, int]
    origin: str
    site_packages: tuple[Path, ...] = ()


def airflow_in(environment: Path, origin: str) -> ChosenAirflow | None:
    """`environment` is its folder, or its interpreter."""
    prefix = environment if environment.is_dir() else environment.parent.parent
    for metadata in sorted(prefix.glob("lib/python*/site-packages/apache_airflow*")):
        if match := _METADATA.fullmatch(metadata.name):
            return ChosenAirflow(release(*match.groups()), origin, (metadata.parent,))
    return None


def default_environments(root: Path) -> list[tuple[Path, str]]:
    """Where to look for an Airflow that nobody named, in order, each with how it is printed."""
    active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return [
        *([(Path(active), "the active environment")] if active else []),
        (Path(sys.prefix), "the environment of dagfix"),
        (root / ".venv", "the project's .venv"),
    ]
