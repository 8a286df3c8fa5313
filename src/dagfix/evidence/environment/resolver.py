"""Chooses versions that fit together, and as near as can be to what the project runs with.

Libraries seldom rule out the later releases that break them. So all is taken from the Airflow's own time, or from the
first later day on which the project's pins existed.
"""

import contextlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from dagfix.evidence.environment.releases import AirflowVersion
from dagfix.evidence.environment.requirements import (
    distribution,
    is_index_option,
    is_of_airflow,
    pinned_version,
    without_version,
)
from dagfix.evidence.environment.uv import UvError, run_uv

# Building one of these from source takes many minutes, and mostly fails.
_ONLY_AS_WHEELS = ("numpy", "pandas", "scipy", "pyarrow", "scikit-learn", "matplotlib", "grpcio", "duckdb")
_CULPRIT = re.compile(r"Failed to (?:download and build|build|download) `([\w.-]+)")


class Resolver:
    """Works on the environment in `folder`. `workroom` takes its files, which may hold a private index's token."""

    def __init__(self, folder: Path, workroom: Path, release: AirflowVersion, lines: Sequence[str]) -> None:
        self._folder, self._workroom, self._release = folder, workroom, release
        self._indexes = [line for line in lines if is_index_option(line)]

    def resolve(self, lines: Sequence[str], constraints: Sequence[str]) -> list[str]:
        """Every package, pinned. A pin that cannot hold gives way, and a package that cannot be had is left out."""
        lines = sorted((line for line in lines if not is_index_option(line)), key=lambda it: not is_of_airflow(it))
        days = self._release.days
        with contextlib.suppress(UvError):
            return self._compile(lines, days[0], constraints=constraints)
        of_its_time = self._of_its_time(lines)
        with contextlib.suppress(UvError):
            self._compile(lines, None, of_its_time, constraints)
            return self._earliest(lines, days[1:] or days, of_its_time, constraints)
        pins = [line for line in (*constraints, *lines) if pinned_version(line)]
        preferred = [*{distribution(line): line for line in (*of_its_time, *pins)}.values()]
        loose = self._resolvable([without_version(it) if pinned_version(it) else it for it in lines], preferred)
        held = set(self._compile(loose, None, preferred)) & {f"{distribution(it)}=={pinned_version(it)}" for it in pins}
        return self._earliest(loose, days, preferred, sorted(held))

    def install(self, pinned: Sequence[str]) -> list[str]:
        """Returns the names of those that do not build. Most DAG files load without them."""
        remaining, failed = {distribution(line): line for line in pinned}, list[str]()
        while True:
            try:
                self._pip("install", remaining.values(), ["--no-deps", *_as_wheels(failed), "-r"])
                return [name for name in failed if name not in remaining]
            except UvError as error:
                culprit = _CULPRIT.search(str(error))
                name = distribution(culprit[1]) if culprit else ""
                if name not in remaining and failed and failed[-1] in remaining:
                    name = failed[-1]
                if name not in remaining or name == "apache-airflow":
                    raise
            if name in failed or not pinned_version(remaining[name]):
                del remaining[name]
            else:
                remaining[name] = name  # another release may have a wheel
            failed = [*(other for other in failed if other != name), name]

    def add(self, lines: Sequence[str], constraints: Sequence[str]) -> bool:
        """Installs more, and changes as little as it can of what is there. Says whether that worked."""
        limits = self._write("constraints.txt", constraints)
        for day in self._release.days:
            with contextlib.suppress(UvError):
                self._pip("install", [self._release.requirement, *lines], [*_until(day), "-c", limits, "-r"])
                return True
        return False

    def _of_its_time(self, lines: Sequence[str]) -> list[str]:
        """The versions of the Airflow's own day, for as many of the packages as existed then."""
        names = [without_version(line) for line in lines if "://" not in line]
        for group in (names, [*filter(is_of_airflow, names)], []):
            with contextlib.suppress(UvError):
                return self._compile(group, self._release.days[0])
        # A mirror may keep no dates. If this fails as well, the project's own index is out of reach, and nothing is
        # installed: the name of a private package could fetch a stranger's.
        return self._compile([], None)

    def _earliest(
        self, lines: Sequence[str], days: Sequence[str | None], preferred: Sequence[str], constraints: Sequence[str]
    ) -> list[str]:
        for day in days[:-1]:
            with contextlib.suppress(UvError):
                return self._compile(lines, day, preferred, constraints)
        return self._compile(lines, days[-1], preferred, constraints)

    def _resolvable(self, lines: Sequence[str], preferred: Sequence[str]) -> list[str]:
        """Those that fit together, some without their versions. It halves each group that fails."""
        working: list[str] = []
        pending = [list(lines)]
        while pending:
            group = pending.pop()
            try:
                self._compile([*working, *group], None, preferred)
                working += group
            except UvError:
                if len(group) > 1:
                    pending += [group[len(group) // 2 :], group[: len(group) // 2]]
                elif group != (unpinned := [*map(without_version, group)]):
                    pending.append(unpinned)
        return working

    def _compile(
        self, lines: Sequence[str], day: str | None, preferred: Sequence[str] = (), constraints: Sequence[str] = ()
    ) -> list[str]:
        """uv keeps as many as it can of the pins that it finds in its output file."""
        chosen, limits = self._write("chosen.txt", preferred), self._write("constraints.txt", constraints)
        options = ["--no-header", "--no-annotate", *_until(day), "-c", limits, "-o", chosen]
        self._pip("compile", [self._release.requirement, *lines], options)
        return [line for line in Path(chosen).read_text("utf-8").splitlines() if line and not line.startswith("#")]

    def _pip(self, command: str, lines: Iterable[str], options: Sequence[str]) -> None:
        listed = self._write("requirements.txt", [*self._indexes, *lines])
        wheels = _as_wheels(_ONLY_AS_WHEELS)
        run_uv(["pip", command, "--python", self._folder, *wheels, *options, listed], self._folder.parent)

    def _write(self, name: str, lines: Iterable[str]) -> str:
        (self._workroom / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return str(self._workroom / name)


def _until(day: str | None) -> list[str]:
    return ["--exclude-newer", day] if day else []


def _as_wheels(names: Iterable[str]) -> list[str]:
    return [f"--only-binary={name}" for name in names]
