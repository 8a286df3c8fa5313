"""The Python that a project is written for, and the formatters and linters that it configures, file by file."""

import re
from dataclasses import dataclass
from pathlib import Path

from dagfix.project.style import formatters, linters
from dagfix.project.style.formatters import Formatter, ImportSorter
from dagfix.project.style.linters import CodeLinter, Pylint
from dagfix.project.style.options import ConfigFiles, Options


@dataclass(frozen=True)
class Style:
    python: tuple[int, int] | None
    """The oldest that the project says it runs on."""
    formatter: Formatter | None
    import_sorter: ImportSorter | None
    ruff: CodeLinter | None
    flake8: CodeLinter | None
    pylint: Pylint | None

    @property
    def code_linters(self) -> list[CodeLinter]:
        """Those that `# noqa` speaks to."""
        return [linter for linter in (self.ruff, self.flake8) if linter]

    @property
    def line_limit(self) -> int | None:
        """The formatter's, or else the strictest linter's."""
        if self.formatter and self.formatter.is_declared:
            return self.formatter.line_limit
        limits = [linter.line_limit for linter in self.code_linters if linter.is_on("E501")]
        limits += [self.pylint.line_limit] if self.pylint and self.pylint.is_on("line-too-long", "C0301") else []
        return min(limits, default=self.formatter.line_limit if self.formatter else None)

    @property
    def wants_docstrings(self) -> bool:
        by_pylint = self.pylint is not None and self.pylint.is_on("missing-function-docstring", "C0116")
        return by_pylint or any(linter.is_on("D103") for linter in self.code_linters)


class Styles:
    """Reads on first use, so a run that changes nothing reads nothing."""

    def __init__(self, root: Path) -> None:
        self._files = ConfigFiles(root)
        self._found: dict[Path, Style] = {}

    def of(self, path: Path) -> Style:
        if path not in self._found:
            files = self._files
            options = linters.ruff_options(files, path)
            ruff = linters.ruff_linter(options, path) if options else None
            self._found[path] = Style(
                _oldest_python(files, path, options),
                formatters.formatter(files, path, options),
                formatters.import_sorter(files, path, options, ruff is not None and ruff.is_on("I001")),
                ruff,
                linters.flake8(files, path),
                linters.pylint(files, path),
            )
        return self._found[path]


def _oldest_python(files: ConfigFiles, path: Path, ruff: Options | None) -> tuple[int, int] | None:
    stated = [ruff.get("target_version")] if ruff else []
    for folder in files.folders(path):
        for name, section, key in (
            ("pyproject.toml", "project", "requires_python"),
            ("pyproject.toml", "tool.poetry.dependencies", "python"),
            ("pyproject.toml", "tool.black", "target_version"),
            ("setup.cfg", "options", "python_requires"),
            ("Pipfile", "requires", "python_version"),
        ):
            stated.append((files.section(folder / name, section) or {}).get(key))
    for text in map(str, stated):
        if minors := re.findall(r"(?:py3|(?<![\d.])3\.)(\d{1,2})", re.sub(r"(<=?|!=)\s*[\d.]+", "", text)):
            return 3, min(map(int, minors))
    return None
