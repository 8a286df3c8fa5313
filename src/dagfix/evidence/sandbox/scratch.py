"""Scratch copies of a project, one for each side of a comparison.

Each side in turn is renamed to the same place, so `__file__` and all that follows from it is equal on both.
"""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Literal

from dagfix.project import airflowignore
from dagfix.project.layout import Layout

Side = Literal["before", "after"]

_NEVER_COPIED = frozenset({"__pycache__", "node_modules", "site-packages", "airflow.db"})
_MAX_FILE_BYTES = 100_000_000
_MAX_FILES_BESIDE_THE_DAGS = 20_000


class Scratch:
    def __init__(self, folder: Path, layout: Layout) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.root = folder / "project" / (layout.root.name or "root")
        self.left_out: set[str] = set()
        self._layout = layout
        self._active: Side | None = None
        self._originals: dict[Path, bytes | None] = {}
        (self.home / "tmp").mkdir(parents=True)

    def place(self, path: Path) -> Path:
        """Where the probe sees a path of the project. Its root's parent has a place too."""
        if path == self._layout.root.parent:
            return self.root.parent
        return self.root / path.relative_to(self._layout.root) if path.is_relative_to(self._layout.root) else path

    def stored(self, side: Side) -> Path:
        return self.root if side == self._active else self.folder / side / self.root.name

    def activate(self, side: Side) -> None:
        if self._active != side:
            if self._active:
                self.root.parent.rename(self.folder / self._active)
            (self.folder / side).rename(self.root.parent)
            self._active = side

    def fill(self, side: Side, source: Layout, needed: Collection[Path]) -> None:
        """Copies the project at `source`, with its DAG folders where this scratch's own layout has them."""
        target = self.stored(side)
        self._copy(source.root, target, needed)
        if len(source.dag_folders) == len(self._layout.dag_folders):
            for theirs, ours in zip(source.dag_folders, self._layout.dag_folders, strict=True):
                if source.relative(theirs) != self._layout.relative(ours) and ours.is_relative_to(self._layout.root):
                    shutil.rmtree(target / self._layout.relative(ours), ignore_errors=True)
                    self._copy(theirs, target / self._layout.relative(ours), needed)

    def furnish_home(self, side: Side) -> None:
        """DAG files often reach `dags/` and its neighbours through AIRFLOW_HOME."""
        dag_folder = self.place(self._layout.dag_folders[0])
        (self.home / "dags").symlink_to(dag_folder)
        if dag_folder.parent.is_relative_to(self.root):
            for neighbour in (self.stored(side) / dag_folder.parent.relative_to(self.root)).iterdir():
                if neighbour.is_dir() and neighbour.name != "logs" and not os.path.lexists(self.home / neighbour.name):
                    (self.home / neighbour.name).symlink_to(dag_folder.parent / neighbour.name)

    def rewrite(self, contents: Mapping[Path, bytes]) -> bool:
        """Makes the after side the project with these files changed. Says whether any differs from last time."""
        root, rewritten = self.stored("after"), False
        for path in contents.keys() - self._originals.keys():
            self._originals[path] = _read(root / self._layout.relative(path))
        for path, original in self._originals.items():
            copy, data = root / path.relative_to(self._layout.root), contents.get(path, original)
            if data != _read(copy):
                rewritten = True
                copy.parent.mkdir(parents=True, exist_ok=True)
                for stale in (copy.parent / "__pycache__").glob(f"{copy.stem}.*"):
                    stale.unlink()
                copy.unlink() if data is None else copy.write_bytes(data)
        return rewritten

    def differs(self, path: str) -> bool:
        return _read(self.stored("before") / path) != _read(self.stored("after") / path)

    def _copy(self, source: Path, target: Path, needed: Collection[Path]) -> None:
        target.mkdir(parents=True, exist_ok=True)
        leads_to_needed = {part for path in needed for part in (path, *path.parents)}
        for top in self._entries(source, leads_to_needed):
            # A root that nothing marks may be a home folder, with anything in it.
            limit = None if top in leads_to_needed else _MAX_FILES_BESIDE_THE_DAGS
            paths = list(islice(self._walk(top, source, leads_to_needed), limit))
            if len(paths) == limit:
                self.left_out.add(top.name)
                continue
            for path in paths:
                self._copy_one(path, source, target / path.relative_to(source))

    def _copy_one(self, path: Path, source: Path, copy: Path) -> None:
        try:
            if _is_inner_link(path, source):
                copy.symlink_to(os.path.relpath(path.resolve(), path.parent))
            elif path.is_dir():
                copy.mkdir()
            elif path.stat().st_size > _MAX_FILE_BYTES:
                self.left_out.add(path.relative_to(source).as_posix())
            elif path.is_file():
                shutil.copyfile(path, copy)
                copy.chmod(path.stat().st_mode | 0o600)
        except OSError:
            self.left_out.add(path.relative_to(source).as_posix())

    def _walk(self, path: Path, source: Path, needed: set[Path]) -> Iterator[Path]:
        yield path
        if os.path.isdir(path) and not _is_inner_link(path, source) and (path in needed or not path.is_symlink()):
            for entry in self._entries(path, needed):
                yield from self._walk(entry, source, needed)

    def _entries(self, folder: Path, needed: set[Path]) -> list[Path]:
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
                entry.name.startswith((".", "dagfix-scratch-"))
                or entry.name in _NEVER_COPIED
                or any(os.path.exists(entry / mark) for mark in ("pyvenv.cfg", "conda-meta", "scheduler/latest"))
            )
        ]


def _is_inner_link(path: Path, root: Path) -> bool:
    return os.path.islink(path) and Path(os.path.realpath(path)).is_relative_to(root)


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
