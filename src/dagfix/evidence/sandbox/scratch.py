"""Scratch copies of a project, one for each side of a comparison.

Each side in turn is renamed to the same place, so `__file__` and all that follows from it is equal on both.
"""

import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import Literal

from dagfix.evidence.sandbox.copying import Copier, visible_entries
from dagfix.project.layout import Layout

Side = Literal["before", "after"]

# What Airflow itself keeps in its home. The project's `airflow.cfg` may name its database and secrets.
_AIRFLOWS_OWN = ("airflow.cfg", "airflow.db", "webserver_config.py", "logs", "empty_dag.py")


class Scratch:
    def __init__(self, folder: Path, layout: Layout) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.bytecode = folder / "bytecode"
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
        copier = Copier(source, needed, self.folder / "data", self.left_out)
        copier.copy(source.root, target)
        if len(source.dag_folders) == len(self._layout.dag_folders):
            for theirs, ours in zip(source.dag_folders, self._layout.dag_folders, strict=True):
                if source.relative(theirs) != self._layout.relative(ours) and ours.is_relative_to(self._layout.root):
                    shutil.rmtree(target / self._layout.relative(ours), ignore_errors=True)
                    copier.copy(theirs, target / self._layout.relative(ours))

    def has(self, path: Path) -> bool:
        """Whether the after side has something at this place, wherever that side is stored just now."""
        return os.path.lexists(
            self.stored("after") / path.relative_to(self.root) if path.is_relative_to(self.root) else path
        )

    def furnish_home(self, mounted: Mapping[PurePosixPath, Path]) -> None:
        """DAG files often reach `dags/` and its neighbours through AIRFLOW_HOME.

        `mounted` are the files and folders of the project that its container has there, by their path from it.
        """
        dag_folder = self._layout.dag_folders[0]
        links = {name.name: source for name, source in mounted.items() if len(name.parts) == 1}
        links = {"dags": dag_folder} | {name: source for name, source in links.items() if source.exists()}
        for folder in (mounted.get(PurePosixPath()), dag_folder.parent):
            if folder and folder.is_relative_to(self._layout.root):
                links = {entry.name: entry for entry in visible_entries(folder)} | links
        for name, source in links.items():
            if name not in _AIRFLOWS_OWN and not os.path.lexists(self.home / name):
                (self.home / name).symlink_to(self.place(source))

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
                if not copy.resolve().is_relative_to(root):  # a link to the user's own file
                    copy.unlink()
                copy.unlink(missing_ok=True) if data is None else copy.write_bytes(data)
        return rewritten

    def differs(self, path: str) -> bool:
        return _read(self.stored("before") / path) != _read(self.stored("after") / path)


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
