"""The last pass: makes what the codemods wrote pass the project's own formatter and linters."""

import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from dagfix.analysis.python.module import Module, parse_module
from dagfix.project.matching import line_map
from dagfix.project.source import Source
from dagfix.project.workspace import Workspace
from dagfix.rewrite.engine.change import Review
from dagfix.rewrite.engine.outcome import Finding
from dagfix.rewrite.style import suppressions, with_tools
from dagfix.rewrite.style.import_order import ordered_imports
from dagfix.rewrite.style.revision import Revision
from dagfix.rewrite.style.tools import Tools
from dagfix.rewrite.style.wrapping import wrapped

_TOOLS_AT_ONCE = 4


class Styled(Mapping[Path, Source]):
    """Changed files in the project's style. The work waits until a text is asked for, which `check` never does."""

    def __init__(self, workspace: Workspace, changed: Mapping[Path, Source]) -> None:
        self._workspace = workspace
        self._changed = changed

    def __iter__(self) -> Iterator[Path]:
        return iter(self._changed)

    def __len__(self) -> int:
        return len(self._changed)

    def __contains__(self, path: object) -> bool:
        return path in self._changed

    def __getitem__(self, path: Path) -> Source:
        return self._styled[path]

    def with_lines_as_written(self, finding: Finding) -> Finding:
        def moved(review: Review) -> Review:
            if review.path not in self:
                return review
            return review._replace(line=line_map(self._changed[review.path].text, self[review.path].text)(review.line))

        if not finding.applied or not finding.review_as_written:
            return finding
        return replace(finding, review_as_written=tuple(map(moved, finding.review_as_written)))

    @cached_property
    def _styled(self) -> dict[Path, Source]:
        workspace = self._workspace
        new = [path for path in self._changed if path not in workspace.sources and path.suffix == ".py"]
        stylist = Stylist(workspace, new, Tools(workspace.layout.root, new))
        pairs = [(workspace.sources.get(path) or Source(path, ""), after) for path, after in self._changed.items()]
        with warnings.catch_warnings(), ThreadPoolExecutor(_TOOLS_AT_ONCE) as pool:
            # The parser silences the user's invalid escapes itself, but not in a way that is safe in threads.
            warnings.simplefilter("ignore")
            return dict(zip(self._changed, pool.map(lambda pair: stylist.styled(*pair), pairs), strict=True))


class Stylist:
    def __init__(self, workspace: Workspace, new_modules: list[Path], tools: Tools | None) -> None:
        self._workspace = workspace
        self._new_modules = new_modules
        self._tools = tools

    def styled(self, before: Source, after: Source) -> Source:
        old, new = (parse_module(source) if source.path.suffix == ".py" else None for source in (before, after))
        if not isinstance(old, Module) or not isinstance(new, Module):
            return after
        revision = Revision(old, new, self._workspace.styles.of(after.path))
        revision = self._laid_out(suppressions.with_plain_reasons(revision))
        ruff = with_tools.Ruff(revision, self._tools) if self._tools else None
        is_ruff_asked = ruff is not None and ruff.is_asked
        commented = suppressions.suppressed(revision, is_ruff_asked)
        commented = ruff.satisfied(commented) if ruff else commented
        if commented is not revision:
            # A comment can make a line too long for the formatter.
            revision = self._laid_out(commented)
            revision = ruff.satisfied(revision) if ruff else revision
        return after.with_text(suppressions.with_long_lines_suppressed(revision, is_ruff_asked).after.text)

    def _laid_out(self, revision: Revision) -> Revision:
        if revision.style.import_sorter:
            revision = ordered_imports(revision, self._importable)
        revision = wrapped(revision)
        if self._tools:
            revision = with_tools.formatted(with_tools.sorted_by_isort(revision, self._tools), self._tools)
        return revision

    @cached_property
    def _importable(self) -> set[Path]:
        files = [path for path in (*self._workspace.sources, *self._new_modules) if path.suffix == ".py"]
        return {
            *(path.with_suffix("") for path in files),
            *(up for folder in {path.parent for path in files} for up in (folder, *folder.parents)),
        }
