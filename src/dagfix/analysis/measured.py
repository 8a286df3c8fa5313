"""What the profile says about a piece of code as it now stands. The profile's lines are those on disk."""

import ast
from collections.abc import Callable
from functools import cache
from pathlib import Path

from dagfix.analysis.airflow.processes import FileSet
from dagfix.analysis.costs import Line, Work
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import first_line, last_line, module_of
from dagfix.project.matching import line_map


class Measured:
    """Use `project.fact(Measured)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._to_disk = cache(self._line_map)

    def work(self, node: ast.AST, files: FileSet) -> Work | None:
        """In the parses of these files. None if none of them was seen to run it."""
        found = self._by_line(node, files)
        return sum(found.values(), Work()) if found else None

    def times_run(self, node: ast.AST, files: FileSet) -> int:
        return max((work.calls for work in self._by_line(node, files).values()), default=0)

    def _by_line(self, node: ast.AST, files: FileSet) -> dict[Line, Work]:
        costs, path = self._project.costs, module_of(node).path
        if not costs or path not in self._project.workspace.sources:
            return {}
        lines = {Line(path, self._to_disk(path)(line)) for line in range(first_line(node), last_line(node) + 1)}
        parses = [costs.files[file] for file in self._project.phases.paths(files) if file in costs.files]
        works = {line: [parse.lines[line] for parse in parses if line in parse.lines] for line in lines}
        return {line: sum(found, Work()) for line, found in works.items() if found}

    def _line_map(self, path: Path) -> Callable[[int], int]:
        return line_map(self._project.sources[path].text, self._project.workspace.sources[path].text)
