"""Tells which Airflow a Python environment has from the names of its folders, without running anything."""

import re
from dataclasses import dataclass
from pathlib import Path

_METADATA = re.compile(r"apache_airflow(?:_core)?-([23])\.(\d+)\..*dist-info")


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
            return ChosenAirflow((int(match[1]), int(match[2])), origin, (metadata.parent,))
    return None
