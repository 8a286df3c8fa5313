"""Installs a version of Airflow with uv, once, into dagfix's cache."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from uv import find_uv_bin

from dagfix.errors import DagfixError
from dagfix.evidence.environment.requirements import distribution, is_index_option, package_name, without_version
from dagfix.evidence.options import SILENT, Progress
from dagfix.words import counted

# An old Airflow does not start with today's libraries, so it gets those of a day soon after its last patch.
# Each row: the minor release, that day, and the first Python that it does not support.
_ERAS = {
    "2.0": ("2021-04-30", "3.9"),
    "2.1": ("2021-09-30", "3.9"),
    "2.2": ("2022-04-15", "3.10"),
    "2.3": ("2022-08-31", "3.11"),
    "2.4": ("2022-11-30", "3.11"),
    "2.5": ("2023-04-15", "3.11"),
    "2.6": ("2023-07-20", "3.11"),
    "2.7": ("2023-11-15", "3.12"),
    "2.8": ("2024-04-01", "3.12"),
    "2.9": ("2024-07-31", "3.13"),
    "2.10": ("2025-02-28", "3.13"),
    "2.11": (None, "3.13"),
    "3.0": ("2025-09-15", "3.13"),
}
_AIRFLOW_ITSELF = re.compile(r"apache[-_]airflow([-_](core|task[-_]sdk))?(?![\w.-])", re.IGNORECASE)


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dagfix"
    return Path(os.environ.get("DAGFIX_CACHE") or default).absolute()


def install(version: str, requirements: Sequence[str] = (), progress: Progress = SILENT) -> Path:
    """The interpreter of an environment with that Airflow. Several processes may ask at once."""
    digest = hashlib.sha256("\n".join(sorted(requirements)).encode()).hexdigest()[:10]
    folder = cache_folder() / f"airflow-{version}-{digest}"
    python, finished = folder / "bin" / "python", folder / "dagfix-note.txt"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = Path(f"{folder}.lock").open("w")  # noqa: SIM115
    except OSError as error:
        raise DagfixError(f"Cannot write to {folder.parent}: {error.strerror}. DAGFIX_CACHE moves it.") from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (finished.exists() and python.exists()):
            try:
                finished.write_text(_build(folder, version, requirements, progress))
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
    if note := finished.read_text():
        progress.note(note)
    return python


def _build(folder: Path, version: str, requirements: Sequence[str], progress: Progress) -> str:
    """Returns what the user should know about the result, if anything."""
    extent = f" and {counted(len(requirements), 'requirement')}" if requirements else ""
    progress.stage(f"Installing Airflow {version}{extent} into {folder.parent} (once)")
    environment = _Environment(folder, version)
    wanted = kept = [without_version(line) if _AIRFLOW_ITSELF.match(line) else line for line in requirements]
    is_repinned = False
    if (failure := environment.fill(wanted)) and wanted != [*map(without_version, wanted)]:
        failure, is_repinned = environment.fill_near(wanted), True
    if failure and wanted:
        progress.stage("Looking for the requirements that do not install")
        if (installable := environment.installable(wanted)) is not None:
            failure, kept = environment.fill(installable), installable
            is_repinned = not set(kept) <= set(wanted)
    if failure:
        cure = "Choose the packages with --requirements FILE, or pass" if requirements else "You can also pass"
        raise DagfixError(f"Cannot install Airflow {version}: {failure} {cure} --airflow PYTHON.")
    notes = []
    if is_repinned:
        notes.append(f"Some of the project's pins do not install with Airflow {version}, so those were changed.")
    if left_out := {package_name(line) for line in wanted if line not in kept and without_version(line) not in kept}:
        notes.append(f"Could not install {', '.join(sorted(left_out))}. To try again, delete {folder}.")
    return " ".join(notes)


class _Environment:
    """Its ways of installing return the cause of a failure, or nothing."""

    def __init__(self, folder: Path, version: str) -> None:
        self._folder = folder
        self._version = version
        self._airflow = f"apache-airflow=={version}" + (".*" if version.count(".") < 2 else "")
        minor = "2.11" if version == "2" else ".".join(version.split(".")[:2])
        day, too_new = _ERAS.get(minor, (None, "3.14"))
        oldest = "3.8" if minor.startswith("2.") and minor != "2.11" else "3.10"
        self._pythons = f">={oldest},<{too_new}"
        self._dates = [["--exclude-newer", day], []] if day else [[]]

    def fill(self, requirements: Sequence[str]) -> str:
        """An old Airflow goes in first, so that one recent requirement does not bring today's versions of all else."""
        self._create()
        own = [line for line in requirements if is_index_option(line) or _AIRFLOW_ITSELF.match(line)]
        failure = self._install(own, "--compile-bytecode") if len(self._dates) > 1 else ""
        return failure or self._install(requirements, "--compile-bytecode")

    def fill_near(self, pinned: Sequence[str]) -> str:
        """uv keeps as many as it can of the pins that it finds in its output file."""
        chosen = self._folder / "requirements.txt"
        pins = {distribution(line): line for line in pinned if "==" in line}
        installed = metadata.distributions(path=[str(path) for path in self._folder.glob("lib/*/site-packages")])
        versions = {distribution(found.name): f"{found.name}=={found.version}" for found in installed}
        chosen.write_text("\n".join((versions | pins).values()))
        for date in self._dates:
            failure = self._pip("compile", ["--emit-index-url", "-o", str(chosen), *date], map(without_version, pinned))
            failure = failure or self._pip("install", ["--compile-bytecode", "-r"], chosen.read_text().splitlines())
            if not failure:
                break
        chosen.unlink()
        return failure

    def installable(self, requirements: Sequence[str]) -> list[str] | None:
        """Those that install together, some without their pins. It halves each group that fails."""
        working = [line for line in requirements if is_index_option(line)]
        if self.fill(working):
            return None  # without its index, a private package's name could fetch a stranger's
        pending = [[line for line in requirements if line not in working]]
        for group in pending:
            if not self._install([*working, *group]):
                working += group
            elif len(group) > 1:
                pending += [group[: len(group) // 2], group[len(group) // 2 :]]
            elif group != (unpinned := [*map(without_version, group)]):
                pending.append(unpinned)
        return working

    def _create(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        if failure := _uv(self._folder.parent, ["venv", "--no-project", "--python", self._pythons, str(self._folder)]):
            raise DagfixError(
                f"Airflow {self._version} needs Python {self._pythons} on PATH, or a download of it: {failure}"
            )

    def _install(self, lines: Sequence[str], *options: str) -> str:
        for date in self._dates:
            if not (failure := self._pip("install", [*options, *date, "-r"], lines)):
                break
        return failure

    def _pip(self, command: str, options: Sequence[str], lines: Iterable[str]) -> str:
        arguments = ["pip", command, "--python", str(self._folder), *options, "-"]
        return _uv(self._folder.parent, arguments, "\n".join([self._airflow, *lines]))


def _uv(cwd: Path, arguments: list[str], stdin: str = "") -> str:
    """Returns the cause of a failure, in one line."""
    command = [find_uv_bin(), "--quiet", "--color", "never", *arguments]
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return ""
    words = re.sub(r"[^\x20-\x7e]", " ", done.stderr[max(done.stderr.find("error:"), 0) :]).split()
    return " ".join(words)[:400].removeprefix("error: ").rstrip(".") + "."
