"""What is known of one container."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from dagfix.project.containers.shell import UNKNOWN

_HOME_IN_USR_LOCAL = re.compile(r"astro|puckel|mwaa")


@dataclass(frozen=True)
class Stated:
    value: str = field(repr=False)
    path: Path
    """The file that states it."""


@dataclass(frozen=True)
class Mount:
    """A file or folder of the project that is copied or mounted into the container."""

    inside: PurePosixPath
    source: Path


@dataclass(frozen=True)
class PipInstall:
    arguments: tuple[str, ...]
    """What follows `pip install`."""
    folder: PurePosixPath
    """Where in the container it runs."""
    path: Path


@dataclass
class Container:
    path: Path
    """Its compose file, or else its Dockerfile."""
    context: Path
    """The folder that it is built from."""
    image: str = ""
    """The base image."""
    variables: dict[str, Stated] = field(default_factory=dict)
    """Those whose value the files give in full."""
    mounts: list[Mount] = field(default_factory=list)
    """A later one covers an earlier one."""
    pip_installs: list[PipInstall] = field(default_factory=list)
    workdir: PurePosixPath = field(default_factory=lambda: PurePosixPath("/"))
    env_files: list[Path] = field(default_factory=list)
    """Named by its compose file. They are not read, since they hold credentials."""

    @property
    def airflow_home(self) -> str:
        if "AIRFLOW_HOME" in self.variables:
            return self.variables["AIRFLOW_HOME"].value
        return "/usr/local/airflow" if _HOME_IN_USR_LOCAL.search(self.image) else "/opt/airflow"

    def set_variable(self, name: str, value: str, path: Path) -> None:
        if name == "PYTHONPATH":  # it is usually added to, and the known entries stand alone
            value = ":".join(entry for entry in value.split(":") if entry and UNKNOWN not in entry)
        if UNKNOWN in value:
            self.variables.pop(name, None)
        else:
            self.variables[name] = Stated(value, path)

    def source_of(self, inside: PurePosixPath) -> Path | None:
        """The project's file or folder that the container has at this path."""
        return next(filter(os.path.exists, sources_of(inside, reversed(self.mounts))), None)


def sources_of(inside: PurePosixPath, mounts: Iterable[Mount]) -> Iterator[Path]:
    inside = PurePosixPath(os.path.normpath(inside))
    return (mount.source / inside.relative_to(mount.inside) for mount in mounts if inside.is_relative_to(mount.inside))
