"""Lists a project's files, leaving out environments, hidden folders and what git ignores."""

import os
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from dagfix.project.airflowignore import FILE_NAME
from dagfix.project.globs import Globs
from dagfix.project.source import Unreadable

INSTALLED = frozenset({"site-packages", "dist-packages", "__pypackages__", "node_modules"})
_NEVER_ENTERED = INSTALLED | {"__pycache__"}
_MARKS_AN_ENVIRONMENT = frozenset({"pyvenv.cfg", "conda-meta"})
_MAX_DEPTH = 100
_GitIgnores = tuple[tuple[str, Globs], ...]


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    links: dict[Path, Path] = field(default_factory=dict)
    """The real path of each file that is a link, or lies behind one."""
    unreadable: list[Unreadable] = field(default_factory=list)
    endings: set[tuple[str, str]] = field(default_factory=set)
    """Each folder with each ending that a name in it has, wanted or not."""


def list_files(root: Path, named: Sequence[Path], wanted: Callable[[str], bool]) -> Listing:
    """The files below `root` whose name is `wanted`. What the user `named` is listed even if git ignores it."""
    walker = _Walker(root, named, wanted)
    walker.enter(str(root), (str(root),), _read_gitignore(str(root), ".git/info/exclude"))
    return walker.listing


def _read_gitignore(folder: str, name: str) -> _GitIgnores:
    try:
        text = Path(folder, name).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ()
    return ((os.path.join(folder, ""), Globs.parse(text.splitlines())),)


def _with_parents(paths: Iterable[Path]) -> frozenset[str]:
    return frozenset(str(part) for path in paths for part in (path, *path.parents))


class _Walker:
    def __init__(self, root: Path, named: Sequence[Path], wanted: Callable[[str], bool]) -> None:
        self.root = root
        self.named = named
        self.leads_to_named = _with_parents(named)
        self.wanted = wanted
        self.listing = Listing()

    def enter(self, folder: str, real_folders: tuple[str, ...], gitignores: _GitIgnores) -> None:
        """`real_folders` holds the real path of each folder on the way here, this one last."""
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError as error:
            self.skip(folder, f"it cannot be listed: {error.strerror}")
            return
        if len(real_folders) > 1 and not _MARKS_AN_ENVIRONMENT.isdisjoint(entries):
            return
        if ".gitignore" in entries:
            gitignores = (*_read_gitignore(folder, ".gitignore"), *gitignores)
        self.listing.endings.update((folder, name[name.rfind(".") :]) for name in entries if "." in name)
        for name, entry in sorted(entries.items()):
            is_link = entry.is_symlink()
            real = os.path.realpath(entry.path) if is_link else os.path.join(real_folders[-1], name)
            if os.path.isdir(entry.path) if is_link else entry.is_dir():
                self.visit_folder(entry, real, real_folders, gitignores)
            elif self.wanted(name) and (entry.path in self.leads_to_named or not self.ignored(entry.path, gitignores)):
                self.visit_file(entry, real)

    def visit_folder(
        self, entry: os.DirEntry[str], real: str, real_folders: tuple[str, ...], gitignores: _GitIgnores
    ) -> None:
        named = entry.path in self.leads_to_named
        if entry.name in _NEVER_ENTERED or (entry.name.startswith(".") and not named):
            return
        if self.ignored(entry.path, gitignores, "/"):
            if not named:
                return
            gitignores = ()
        if entry.is_symlink():
            if any(Path(passed).is_relative_to(real) for passed in real_folders):
                self.skip(entry.path, "it is a link that leads in a circle")
                return
            path = Path(entry.path)
            if not Path(real).is_relative_to(self.root) and not any(map(path.is_relative_to, self.named)):
                return
        if len(real_folders) > _MAX_DEPTH:
            self.skip(entry.path, f"it is more than {_MAX_DEPTH} folders deep")
        else:
            self.enter(entry.path, (*real_folders, real), gitignores)

    def visit_file(self, entry: os.DirEntry[str], real: str) -> None:
        if os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file():
            self.listing.files.append(path := Path(entry.path))
            if real != entry.path:
                self.listing.links[path] = Path(real)
        elif entry.name.endswith(".py"):
            self.skip(
                entry.path, "it is not a regular file" if os.path.exists(entry.path) else "it is a link to nothing"
            )

    def skip(self, path: str, cause: str) -> None:
        self.listing.unreadable.append(Unreadable(Path(path), 1, cause))

    def ignored(self, path: str, gitignores: _GitIgnores, suffix: str = "") -> bool:
        if os.path.basename(path) == FILE_NAME:
            return False  # Airflow obeys it all the same
        for folder, globs in gitignores:
            verdict = globs.verdict(path[len(folder) :].replace(os.sep, "/") + suffix)
            if verdict is not None:
                return verdict and path not in self.tracked_all_the_same
        return False

    @cached_property
    def tracked_all_the_same(self) -> frozenset[str]:
        """A committed `dags/lib/` is part of the project, whatever a stock `.gitignore` says about `lib/`."""
        command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
        try:
            listed = subprocess.run(command, cwd=self.root, stdin=subprocess.DEVNULL, capture_output=True).stdout
        except OSError:
            return frozenset()
        return _with_parents(self.root / os.fsdecode(name) for name in listed.split(b"\0") if name)
