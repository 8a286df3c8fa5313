"""dagfix's own environments: each is installed once, into its cache."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.evidence.environment.pythons import create_environment
from dagfix.evidence.environment.releases import AirflowVersion
from dagfix.evidence.environment.requirements import (
    distribution,
    is_airflow_itself,
    is_index_option,
    parsed,
    versions_of,
    without_version,
)
from dagfix.evidence.environment.resolver import Resolver
from dagfix.evidence.environment.uv import UvError, run_tied
from dagfix.evidence.options import SILENT, Progress
from dagfix.evidence.temporary import temporary_folder
from dagfix.words import counted, some

_NOTE = "dagfix-note.txt"
"""Written last, so it also marks an environment as finished."""


@dataclass(frozen=True)
class Recipe:
    version: str
    requirements: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    pythons: tuple[str, ...] = ()
    """Those that suit the project. With none, any that suits the Airflow."""
    insists_on_python: bool = False

    @property
    def folder(self) -> Path:
        pythons = [f"python {python} {self.insists_on_python}" for python in self.pythons]
        parts = [*self.requirements, *(f"-c {line}" for line in self.constraints), *pythons]
        return cache_folder() / f"airflow-{self.version}-{digest(parts)}"

    @property
    def lines(self) -> list[str]:
        return [without_version(line) if is_airflow_itself(line) else line for line in self.requirements]

    @property
    def limits(self) -> list[str]:
        return [line for line in self.constraints if versions_of(line) and not is_airflow_itself(line)]


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dagfix"
    return Path(os.environ.get("DAGFIX_CACHE") or default).absolute()


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(parts)).encode(errors="replace")).hexdigest()[:10]


def install(version: str, requirements: Sequence[str] = ()) -> Path:
    """The interpreter of an environment with that Airflow and just these requirements."""
    return Installation(Recipe(version, tuple(requirements)), Path()).python


class Installation:
    """Projects with the same recipe share an environment, until one of them needs more and gets a copy of its own.

    Several processes may ask for it at once.
    """

    def __init__(self, recipe: Recipe, project: Path, progress: Progress = SILENT) -> None:
        self._recipe, self._release = recipe, AirflowVersion(recipe.version)
        self._own_copy = Path(f"{recipe.folder}-{digest([str(project)])}")
        self.folder = self._own_copy if _is_finished(self._own_copy) else recipe.folder
        with _locked(self.folder):
            if not _is_finished(self.folder):
                with _made_afresh(self.folder):
                    (self.folder / _NOTE).write_text(self._build(progress))
        if note := (self.folder / _NOTE).read_text():
            progress.note(note)

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    def versions(self) -> dict[str, str]:
        found = metadata.distributions(path=[str(path) for path in self.folder.glob("lib/*/site-packages")])
        return {distribution(package.name): package.version for package in found}

    def was_checked(self, state: str) -> bool:
        """Whether a project in this state has had its files tried here."""
        return (self.folder / f"dagfix-checked-{state}").exists()

    def note_checked(self, state: str) -> None:
        (self.folder / f"dagfix-checked-{state}").touch()

    def add(self, lines: Sequence[str]) -> list[str]:
        """Returns those that went in. The project's own pins hold."""
        with _locked(self._own_copy), temporary_folder() as workroom:
            if not _is_finished(self._own_copy):
                with _made_afresh(self._own_copy):
                    unfinished = shutil.ignore_patterns(_NOTE)
                    shutil.copytree(self.folder, self._own_copy, True, unfinished, copy_function=os.link)
                    shutil.copy(self.folder / _NOTE, self._own_copy)
            self.folder, before = self._own_copy, self.versions()
            stated = [line for line in (*self._recipe.lines, *self._recipe.limits) if versions_of(line)]
            held = [f"{distribution(line)}{versions_of(line)}" for line in stated if _holds(line, before)]
            resolver = Resolver(self.folder, workroom, self._release, self._recipe.lines)
            added = lines if resolver.add(lines, held) else [it for it in lines if resolver.add([it], held)]
            return list(added) if self.versions() != before else []

    def _build(self, progress: Progress) -> str:
        """Returns what the user should know about the result, if anything."""
        recipe, version = self._recipe, self._recipe.version
        extent = f" and {counted(len(recipe.requirements), 'requirement')}" if recipe.requirements else ""
        progress.stage(f"Installing Airflow {version}{extent} into {self.folder.parent} (once)")
        python = create_environment(self.folder, self._release, recipe.pythons, recipe.insists_on_python)
        with temporary_folder() as workroom:
            resolver = Resolver(self.folder, workroom, self._release, recipe.lines)
            try:
                unbuilt = resolver.install(resolver.resolve(recipe.lines, recipe.limits))
            except UvError as error:
                choose = "Choose the packages with --requirements FILE, or" if recipe.requirements else "You can also"
                raise DagfixError(
                    f"Cannot install Airflow {version}: {error} {choose} pass --airflow PYTHON."
                ) from None
        versions = self.versions()
        wanted = [line for line in recipe.lines if not is_index_option(line) and ";" not in line and parsed(line)]
        left_out = {*unbuilt, *map(distribution, wanted)} - versions.keys()
        changed = {distribution(line) for line in wanted if not _holds(line, versions)} - left_out
        notes = {
            f"The project's Python {' or '.join(recipe.pythons)} was not found, so this is Python {python}.": (
                recipe.pythons and python not in recipe.pythons
            ),
            f"Changed the pins of {some(sorted(changed), 5)}, which do not install with Airflow {version}.": changed,
            f"Could not install {', '.join(sorted(left_out))}. To try again, delete {self.folder}.": left_out,
        }
        return " ".join(note for note, applies in notes.items() if applies)


def keep_compiled(python: Path, bytecode: Path) -> None:
    """Compiles, in an environment of dagfix's own, just the modules that a sandbox had to compile into `bytecode`.

    Compiling all at the install takes many times as long. DAG files can write to `bytecode`, so only names are taken.
    """
    folder = python.parent.parent
    if not _is_finished(folder):
        return
    compiled = (bytecode / folder.relative_to("/")).rglob("*.pyc")
    sources = [Path("/", it.parent.parent.relative_to(bytecode), f"{it.name.split('.')[0]}.py") for it in compiled]
    if sources:
        with temporary_folder() as workroom:
            (workroom / "sources").write_text("".join(f"{path}\n" for path in sources))
            run_tied([python, "-I", "-S", "-m", "compileall", "-qq", "-i", "sources"], workroom)


def _holds(line: str, versions: dict[str, str]) -> bool:
    version = versions.get(distribution(line))
    return version is not None and versions_of(line).contains(version, prereleases=True)


def _is_finished(folder: Path) -> bool:
    return (folder / _NOTE).exists() and (folder / "bin" / "python").exists()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = Path(f"{folder}.lock").open("w")  # noqa: SIM115
    except OSError as error:
        raise DagfixError(f"Cannot write to {folder.parent}: {error.strerror}. DAGFIX_CACHE moves it.") from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def _made_afresh(folder: Path) -> Iterator[None]:
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
