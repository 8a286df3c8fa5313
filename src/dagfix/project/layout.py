"""Where a project's parts are. Every path is absolute."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    root: Path
    dag_folders: tuple[Path, ...]
    import_roots: tuple[Path, ...]
    """Folders that Airflow or the settings put on `sys.path`. The analysis infers more from the imports."""
    scope: tuple[Path, ...]
    """The files and folders that the user named."""

    def in_scope(self, path: Path) -> bool:
        return _is_under(path, self.scope)

    def in_dag_folder(self, path: Path) -> bool:
        return _is_under(path, self.dag_folders)

    def holds_dags(self, path: Path) -> bool:
        return any(_is_under(folder, (path,)) for folder in self.dag_folders)

    def distance_from_dags(self, folder: Path) -> tuple[int, int]:
        """Steps down to `folder` from the way between the root and the DAG folder, and then steps up that way."""
        shared = len(Path(os.path.commonpath([folder, self.dag_folders[0]])).parts)
        return len(folder.parts) - shared, len(self.dag_folders[0].parts) - shared

    def is_test(self, path: Path) -> bool:
        is_named_so = path.name.startswith(("test_", "conftest.")) or path.name.endswith("_test.py")
        return is_named_so or not {"test", "tests"}.isdisjoint(path.parts[len(self.root.parts) :])

    def relative(self, path: Path) -> str:
        """The path as reports show it."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)


def _is_under(path: Path, places: tuple[Path, ...]) -> bool:
    """By text, since `Path.is_relative_to` is slow enough to show in a large project."""
    return f"{path}{os.sep}".startswith(tuple(os.path.join(place, "") for place in places))
