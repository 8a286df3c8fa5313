"""What to install so that a project's DAG files load on a given version of Airflow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.evidence.environment.declared import Declared
from dagfix.evidence.environment.install import Recipe
from dagfix.evidence.environment.known_modules import imported_modules, providers_for
from dagfix.evidence.environment.pythons import suitable_pythons
from dagfix.evidence.environment.releases import AirflowVersion
from dagfix.evidence.environment.requirements import distribution, is_of_airflow, versions_of, without_version
from dagfix.evidence.options import Progress
from dagfix.project.workspace import Workspace

_INSTALLERS = ("pip", "wheel", "uv", "poetry", "pipenv", "pdm", "pip-tools")
# The same code, as a wheel that needs no compiler and no headers.
_READY_BUILT = re.compile(r"(?i)^psycopg2(?![\w-])")


@dataclass(frozen=True)
class Wishes:
    """What the user or the command says, over what the project declares."""

    requirements: Sequence[Path] = ()
    python: str | None = None
    upgraded: bool = False
    """The project's pins are for an older Airflow, so those of Airflow and its providers give way."""


def recipe_for(workspace: Workspace, version: str, wishes: Wishes, progress: Progress) -> Recipe:
    release, declared = AirflowVersion(version), Declared(workspace.layout, wishes.requirements, wishes.upgraded)
    if wishes.python and wishes.python not in release.pythons:
        runs_on = ", ".join(reversed(release.pythons))
        raise DagfixError(f"Airflow {version} does not run on Python {wishes.python}; choose from {runs_on}")
    lines, constraints = declared.packages.lines, declared.packages.constraints
    if wishes.upgraded or _is_for_another_major([*lines, *constraints], version):
        lines = [without_version(line) if is_of_airflow(line) else line for line in lines]
        # A list that names Airflow's own packages is Airflow's, for that release alone.
        constraints = [] if any(map(is_of_airflow, constraints)) else constraints
    lines = [_READY_BUILT.sub("psycopg2-binary", line) for line in lines if distribution(line) not in _INSTALLERS]

    imported = project_imports(workspace)
    brought = [*providers_for(imported), *(declared.image.packages(imported) if declared.image else ())]
    listed = set(map(distribution, lines))
    lines += [line for line in brought if _provided_by(line) not in listed]

    pythons = [wishes.python] if wishes.python else suitable_pythons(release, declared.pythons)
    if declared.pythons and not pythons:
        progress.note(f"Airflow {version} does not run on the project's Python ({declared.pythons[0]}); see --python.")
    return Recipe(version, tuple(dict.fromkeys(lines)), tuple(constraints), tuple(pythons), bool(wishes.python))


def project_imports(workspace: Workspace) -> set[str]:
    code = (it.text for path, it in workspace.sources.items() if path.suffix == ".py")
    return {module for text in code for module in imported_modules(text)}


def _is_for_another_major(lines: Sequence[str], version: str) -> bool:
    pins = (pin for line in lines if distribution(line) == "apache-airflow" for pin in versions_of(line))
    return any(pin.operator in ("==", "~=") and pin.version[0] != version[0] for pin in pins)


def _provided_by(line: str) -> str:
    return distribution(re.sub(r"^apache-airflow\[(.*)\]", r"apache-airflow-providers-\1", line))
