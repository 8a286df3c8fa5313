"""Creates an empty environment on the Python that suits both the project and the Airflow."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from dagfix.errors import DagfixError
from dagfix.evidence.environment.releases import AirflowVersion
from dagfix.evidence.environment.uv import UvError, run_uv

_RUNNING = "{}.{}".format(*sys.version_info)


def suitable_pythons(release: AirflowVersion, declared: Sequence[str]) -> list[str]:
    """Those that the project asks for, of the ones that this Airflow runs on. Empty if it asks for none of them."""
    suitable: list[str] = []
    for text in declared:
        with contextlib.suppress(InvalidSpecifier):
            suitable = [it for it in suitable or release.pythons if _allows(SpecifierSet(text), it)] or suitable
    return suitable


def create_environment(folder: Path, release: AirflowVersion, wanted: Sequence[str], insist: bool) -> str:
    """Returns the Python that it got: one that is `wanted`, installed or downloaded, or else another that will do."""
    others = [] if insist else [python for python in release.pythons if python not in wanted]
    failure = None
    for pythons in filter(None, (sorted(wanted, key=_RUNNING.__ne__), sorted(others, key=_RUNNING.__ne__))):
        for python, options in [*((python, ["--no-python-downloads"]) for python in pythons), (pythons[0], [])]:
            try:
                run_uv(["venv", "--no-project", "--relocatable", *options, "--python", python, folder], folder.parent)
                return python
            except UvError as error:
                failure = error
    names = " or ".join([*wanted, *others])
    raise DagfixError(f"Airflow {release.version} needs Python {names} on PATH, or a download of it: {failure}")


def _allows(specifiers: SpecifierSet, python: str) -> bool:
    """Whether some patch release of it fits."""
    return any(f"{python}.{patch}" in specifiers for patch in range(30))
