"""Copies a project, without its credentials, environments, logs and bulk data."""

import os
import shutil
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from dagfix.evidence import temporary
from dagfix.probe.jail import can_confine_writes
from dagfix.project import airflowignore
from dagfix.project.layout import Layout
from dagfix.project.walk import list_files

_NEVER_COPIED = frozenset({"__pycache__", "node_modules", "site-packages", "airflow.db"})
_MAX_FILE_BYTES = 100_000_000
_MAX_FILES_BESIDE_THE_DAGS = 20_000
# Of what git ignores, small files are copied: they are often local settings, which a DAG file may also write.
_MAX_IGNORED_FILE_BYTES = 200_000
_MAX_IGNORED_BYTES = 10_000_000


class Copier:
    def __init__(self, layout: Layout, needed: Collection[Path], shared: Path, left_out: set[str]) -> None:
        """`shared` takes what both sides may use, and `left_out` the names of what is too large or unreadable."""
        self._layout, self._shared, self._left_out = layout, shared, left_out
        self._needed = {part for path in needed for part in (path, *path.parents)}
        self._ignored_bytes = 0

    def copy(self, source: Path, target: Path) -> None:
        target.mkdir(parents=True, exist_ok=True)
        for top in visible_entries(source, self._needed):
            # A root that nothing marks may be a home folder, with anything in it.
            limit = None if top in self._needed else _MAX_FILES_BESIDE_THE_DAGS
            paths = list(islice(self._walk(top, source, ()), limit))
            if len(paths) == limit:
                self._left_out.add(top.name)
                continue
            for path in paths:
                try:
                    self._copy_one(path, source, target / path.relative_to(source))
                except OSError as error:
                    if temporary.is_out_of_space(error):
                        raise
                    self._left_out.add(path.relative_to(source).as_posix())

    def _walk(self, path: Path, source: Path, passed: tuple[str, ...]) -> Iterator[Path]:
        yield path
        if not os.path.isdir(path) or self._stays_a_link(path, source) or self._is_ignored_log(path):
            return
        real = os.path.realpath(path)
        if real not in passed and (path in self._needed or not path.is_symlink() or Path(real).is_relative_to(source)):
            for entry in visible_entries(path, self._needed):
                yield from self._walk(entry, source, (*passed, real))

    def _copy_one(self, path: Path, source: Path, copy: Path) -> None:
        if self._stays_a_link(path, source):
            copy.symlink_to(os.path.relpath(os.path.realpath(path), path.parent))
        elif path.is_dir():
            copy.mkdir()
        elif (status := path.stat()) and path.is_file() and not self._is_ignored_log(path):
            if self._is_bulk_data(path, status.st_size):
                copy.symlink_to(self._read_only(path, status.st_size))
            else:
                _copy_file(path, copy, status.st_size)

    def _read_only(self, path: Path, size: int) -> Path:
        """The file itself where DAG files cannot write to it, or else one copy for both sides."""
        if can_confine_writes():
            return path.resolve()
        copy = self._shared / path.relative_to("/")
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            _copy_file(path, copy, size)
        return copy

    def _stays_a_link(self, path: Path, source: Path) -> bool:
        """One that leads into a hidden folder, as git-sync's does, is replaced by what it leads to."""
        real = Path(os.path.realpath(path)) if os.path.islink(path) else None
        if real is None or not real.is_relative_to(source):
            return False
        is_hidden = any(part.startswith(".") for part in real.relative_to(source).parts)
        return not is_hidden or (real.name.startswith(".") and not real.is_dir() and path not in self._needed)

    def _is_bulk_data(self, path: Path, size: int) -> bool:
        if not self._is_ignored(path):
            return False
        if size > _MAX_IGNORED_FILE_BYTES or self._ignored_bytes + size > _MAX_IGNORED_BYTES:
            return True
        self._ignored_bytes += size
        return False

    def _is_ignored_log(self, path: Path) -> bool:
        return (path.name == "logs" or path.suffix == ".log") and self._is_ignored(path)

    def _is_ignored(self, path: Path) -> bool:
        return path not in self._needed and path not in self._not_ignored

    @cached_property
    def _not_ignored(self) -> set[Path]:
        files = list_files(self._layout.root, self._layout.scope, lambda name: not name.startswith(".")).files
        return {part for path in files for part in (path, *path.parents)}


def visible_entries(folder: Path, needed: Collection[Path] = ()) -> list[Path]:
    """Hidden files stay behind: `.env` and its like hold credentials."""
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        return []
    return [
        entry
        for entry in entries
        if entry in needed
        or entry.name == airflowignore.FILE_NAME
        or not (
            entry.name.startswith((".", temporary.PREFIX))
            or entry.name in _NEVER_COPIED
            or any(os.path.exists(entry / mark) for mark in ("pyvenv.cfg", "conda-meta", "scheduler/latest"))
        )
    ]


def _copy_file(path: Path, copy: Path, size: int) -> None:
    if size > _MAX_FILE_BYTES:
        raise OSError("too large")
    shutil.copyfile(path, copy)
    copy.chmod(path.stat().st_mode | 0o600)
