"""Works out the project root, the DAG folders and the import roots from what the user named."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.project import airflowignore
from dagfix.project.config import settings_file
from dagfix.project.layout import Layout
from dagfix.project.settings import Settings
from dagfix.project.source import Source
from dagfix.project.walk import INSTALLED

_DEFINES_A_DAG = re.compile(r"\bDAG\(|@(?:\w+\.)*dag\b")
_NOT_DEPLOYED = re.compile(r"tests?|testing|docs?|plugins|include|test_.*|.*_tests?(?:\.py)?|conftest\.py")


def named_paths(paths: Sequence[Path]) -> tuple[Path, ...]:
    """Absolute, with the links on the way to them resolved. A file that is a link keeps its own name."""
    for path in paths:
        if not os.path.lexists(path):
            raise DagfixError(f"{path} does not exist")
        if not INSTALLED.isdisjoint(Path(os.path.realpath(path if os.path.isdir(path) else path.parent)).parts):
            raise DagfixError(f"{path} is part of an installed package, which dagfix never changes; work on a copy")
    real = (Path(os.path.realpath(p)) if os.path.isdir(p) else p.parent.resolve() / p.name for p in paths)
    return tuple(dict.fromkeys(real))


def marked_root(path: Path) -> Path | None:
    """The nearest folder, from `path` upward, that has `.git` or dagfix's settings."""
    return next((f for f in (path, *path.parents) if os.path.exists(f / ".git") or settings_file(f)), None)


def find_root(named: Sequence[Path]) -> Path:
    marked = [marked_root(path) for path in named]
    roots = [root or _unmarked_root(path) for root, path in zip(marked, named, strict=True)]
    common = Path(os.path.commonpath(roots))
    if common in roots:
        return common
    if shared := marked_root(common):
        return shared
    if not any(marked) and all(root.parent == common for root in roots):
        return common
    first, second = sorted(set(roots))[:2]
    raise DagfixError(f"{first} and {second} are separate projects; run dagfix once for each")


def _unmarked_root(path: Path) -> Path:
    folder = path if os.path.isdir(path) else path.parent
    return next((above.parent for above in (folder, *folder.parents) if above.name == "dags"), folder)


def find_layout(root: Path, named: Sequence[Path], sources: Mapping[Path, Source], settings: Settings) -> Layout:
    configured = [(root / name).resolve() for name in settings.dag_folders]
    finder = _DagFolders(root, sources)
    dag_folders = _outermost(configured or (folder for path in named for folder in finder.for_path(path)))
    import_roots = [*dag_folders, *((root / name).resolve() for name in settings.import_roots)]
    for home in dict.fromkeys(folder.parent if folder != root else root for folder in dag_folders):
        if home not in dag_folders:
            import_roots += [folder for name in ("plugins", "config") if (folder := home / name).is_dir()]
        if (home / ".astro").is_dir() or (home / "include").is_dir():
            import_roots.append(home)
    return Layout(root, dag_folders, tuple(dict.fromkeys(import_roots)), tuple(named))


def _outermost(folders: Iterable[Path]) -> tuple[Path, ...]:
    unique = dict.fromkeys(folders)
    return tuple(folder for folder in unique if not any(parent in unique for parent in folder.parents))


class _DagFolders:
    def __init__(self, root: Path, sources: Mapping[Path, Source]) -> None:
        self.root = root
        self.sources = sources

    def for_path(self, path: Path) -> list[Path]:
        if enclosing := self.named_dags(path):
            return [enclosing]
        if path == self.root:
            return self.of_project
        if not os.path.isdir(path):
            is_stray_dag = path in self.dag_files and not any(map(path.is_relative_to, self.of_project))
            return [path.parent] if is_stray_dag else self.of_project
        if below := self.conventional(path):
            return below
        if not any(file.is_relative_to(path) for file in self.dag_files) and self.is_support(path):
            return self.of_project
        return [next((f for f in self.down_to(path) if f / airflowignore.FILE_NAME in self.sources), path)]

    @cached_property
    def of_project(self) -> list[Path]:
        if conventional := self.conventional(self.root):
            return conventional
        if self.dag_files and self.root / airflowignore.FILE_NAME not in self.sources:
            tops = {self.down_to(file.parent)[:2][-1] for file in self.dag_files}
            if len(tops) == 1:
                return list(tops)
        return [self.root]

    def conventional(self, folder: Path) -> list[Path]:
        """The folders named `dags` below `folder`, unless most of its DAGs are elsewhere."""
        homes = [self.named_dags(file.parent) for file in self.dag_files if file.is_relative_to(folder)]
        found = {home for home in homes if home}
        if (folder / "dags").is_dir():
            return sorted({folder / "dags", *found})
        return sorted(found) if homes.count(None) * 2 <= len(homes) else []

    @cached_property
    def dag_files(self) -> set[Path]:
        """A guess from the text, good enough to tell where DAGs are kept."""
        return {
            path
            for path, source in self.sources.items()
            if path.suffix == ".py" and _DEFINES_A_DAG.search(source.text) and not self.is_support(path)
        }

    def is_support(self, path: Path) -> bool:
        return any(map(_NOT_DEPLOYED.fullmatch, path.parts[len(self.root.parts) :]))

    def named_dags(self, path: Path) -> Path | None:
        if self.root.name == "dags" and (self.root / "dags").is_dir():
            return self.root / "dags" if path.is_relative_to(self.root / "dags") else None
        return next((folder for folder in self.down_to(path) if folder.name == "dags"), None)

    def down_to(self, path: Path) -> list[Path]:
        """The root, each folder on the way, and `path`."""
        return [*reversed(path.parents), path][len(self.root.parts) - 1 :]
