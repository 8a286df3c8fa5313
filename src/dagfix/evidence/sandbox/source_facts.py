"""What the source says of a file, for what one load does not show."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import guard_around
from dagfix.evidence.sandbox.assumptions import Assumption, assumptions, settings_in
from dagfix.evidence.sandbox.compared_values import ComparedValues, Tests
from dagfix.evidence.sandbox.process import Message
from dagfix.project.walk import list_files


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

    def may_open(self, path: str) -> set[str]:
        """The other files whose names those modules spell out."""
        with self._lock:
            return {version.shown(file) for version in self._versions for file in version.named_files(path)}

    def assumptions(self, path: str, *answers: Message, thorough: bool = False) -> Iterator[Assumption]:
        """For what these loads of the file read."""
        settings = {each.name: each for answer in reversed(answers) for each in settings_in(answer)}
        files = {path, *(file for answer in answers for file in answer.get("files", ()))}
        tested = {setting: Tests() for setting in settings.values() if setting.key and setting.kind != "connection"}
        with self._lock:
            for version in self._versions if tested else ():
                project = version.project
                modules = list(filter(None, (project.modules.get(version.real(file)) for file in sorted(files))))
                for setting, tests in tested.items():
                    project.fact(ComparedValues).of(setting.key, modules, tests)
        return assumptions(tested, thorough)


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

    def imported(self, path: str) -> list[Module]:
        start = self.project.modules.get(self.real(path))
        found = [start] if start else []
        seen = set(found)
        for module in found:
            for alias, run in self.project.imports.of(module).items():
                new = [] if guard_around(alias) else [each for each in run if each not in seen]
                seen.update(new)
                found += new
        return found

    def named_files(self, path: str) -> Iterator[Path]:
        names = {text.rpartition("/")[2] for module in self.imported(path) for text in module.strings}
        return (file for file in self._other_files if file.name in names)

    @cached_property
    def _other_files(self) -> list[Path]:
        layout = self.project.layout
        return list(list_files(layout.root, layout.scope, lambda name: "." in name[1:] and name[-3:] != ".py").files)
