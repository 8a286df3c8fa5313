"""What the source says of a file, for where a load stopped early or built nothing."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module


class SourceFacts:
    """Over every version of the project. Paths are as reports show them: those of the last version."""

    def __init__(self, versions: Sequence[Project]) -> None:
        self._versions = [_Version(project, versions[-1]) for project in dict.fromkeys(versions)]
        self._lock = threading.Lock()  # files are judged side by side, and a project fills its caches as it is asked

    def may_build_dag(self, path: str) -> bool:
        with self._lock:
            return any(version.may_build_dag(path) for version in self._versions)

    def may_load(self, path: str) -> set[str]:
        """The modules that the file or its tasks import, at any depth."""
        with self._lock:
            return {version.shown(module.path) for version in self._versions for module in version.imported(path)}


class _Version:
    def __init__(self, project: Project, last: Project) -> None:
        self.project = project
        own, shown = project.layout, last.layout
        folders = zip(own.dag_folders, map(shown.relative, shown.dag_folders), strict=False)
        self._places = [*((folder, Path(name)) for folder, name in folders), (own.root, Path())]

    def real(self, path: str) -> Path:
        return next(
            folder / Path(path).relative_to(name) for folder, name in self._places if Path(path).is_relative_to(name)
        )

    def shown(self, path: Path) -> str:
        places = (name / path.relative_to(folder) for folder, name in self._places if path.is_relative_to(folder))
        return next(places, path).as_posix()

    def may_build_dag(self, path: str) -> bool:
        """So may what dagfix cannot read, such as a zip file."""
        real = self.real(path)
        return real in self.project.dag_files if real in self.project.modules else real.exists()

    def imported(self, path: str) -> Iterator[Module]:
        start = self.project.modules.get(self.real(path))
        found = [start] if start else []
        for module in found:
            yield module
            run = (each for modules in self.project.imports.of(module).values() for each in modules)
            found += [each for each in dict.fromkeys(run) if each not in found]
