"""Whether the project on disk is still the one that a rewrite and its proof were made for."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.evidence.results import Evidence
from dagfix.project.workspace import Workspace
from dagfix.rewrite.engine.outcome import Rewrite
from dagfix.words import some
from dagfix.workflows.rewriting import Rewriter


def refuse_if_edited(
    rewriter: Rewriter, rewrite: Rewrite, evidence: Evidence | None, started: float, now: Workspace
) -> None:
    """An edit stops the run if it is in what is loaded with a change, or if the codemods would now do otherwise."""
    then = rewriter.workspace
    layout, paths = then.layout, then.sources.keys() | now.sources.keys()
    edited = {path for path in paths if then.sources.get(path) != now.sources.get(path)}
    if now.variables != then.variables:
        _refuse(map(layout.relative, {*then.variables_files, *now.variables_files}))
    loaded = ({layout.root / name for name in file.loads} for file in (evidence.files if evidence else ()))
    relied_on = _beside_a_change(loaded, rewrite)
    if stale := (relied_on & edited) | {path for path in relied_on - paths if _touched_since(path, started)}:
        _refuse(map(layout.relative, stale))
    if now == then:
        return
    current = replace(rewriter, workspace=now)
    for project in (rewriter.project, current.project):
        if stale := edited & _beside_a_change(map(project.loads, {*project.parsed_files, *rewrite.changed}), rewrite):
            _refuse(map(layout.relative, stale))
    if not _is_same(current.replay(rewrite), rewrite):
        _refuse(map(layout.relative, edited) if edited else ["the project's configuration"])


def _beside_a_change(groups: Iterable[set[Path] | frozenset[Path]], rewrite: Rewrite) -> set[Path]:
    return set().union(*(group for group in groups if not group.isdisjoint(rewrite.changed)))


def _touched_since(path: Path, moment: float) -> bool:
    """For a data file or a template, which only the proof has read. If it is gone, its folder shows when it went."""
    if path.suffix == ".py" and not path.exists():
        return False  # a module that the rewrite creates
    return next(each for each in (path, *path.parents) if each.exists()).stat().st_ctime > moment


def _is_same(one: Rewrite, other: Rewrite) -> bool:
    """A change that has gained a caveat was approved without it."""
    caveats = [{finding.id: finding.outcome for finding in rewrite.applied} for rewrite in (one, other)]
    return one.changed == other.changed and caveats[0] == caveats[1]


def _refuse(names: Iterable[str]) -> None:
    listed = sorted(names)
    verb = "was" if len(listed) == 1 else "were"
    raise DagfixError(f"{some(listed, 3)} {verb} edited while dagfix ran; no file was changed")
