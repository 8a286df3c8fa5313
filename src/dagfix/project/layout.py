"""Where a project's parts are. Every path is absolute."""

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
        return any(path.is_relative_to(named) for named in self.scope)

    def relative(self, path: Path) -> str:
        """The path as reports show it."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)
