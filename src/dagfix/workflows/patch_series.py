"""Splits a rewrite into patches, of which any prefix is a valid project."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from dagfix.project.source import Source
from dagfix.report.patches import Patch
from dagfix.rewrite.engine.outcome import ChangeId, Finding, Rewrite
from dagfix.workflows.rewriting import Rewriter

# Changes that share a file make one patch, which then applies by itself, until it has this many files.
_FILES_IN_A_PATCH = 8


@dataclass(frozen=True, eq=False)
class _Group:
    findings: tuple[Finding, ...]
    files: frozenset[Path]

    @classmethod
    def of(cls, groups: Sequence["_Group"]) -> "_Group":
        files = frozenset[Path]().union(*(group.files for group in groups))
        return cls(tuple(finding for group in groups for finding in group.findings), files)

    @property
    def ids(self) -> frozenset[ChangeId]:
        return frozenset(finding.id for finding in self.findings)


def patch_series(rewriter: Rewriter, rewrite: Rewrite) -> list[Patch]:
    """Those that save most come first. All of them together give exactly the rewrite."""
    return _Splitter(rewriter, rewrite).series()


class _Splitter:
    def __init__(self, rewriter: Rewriter, rewrite: Rewrite) -> None:
        self._rewriter = rewriter
        self._rewrite = rewrite
        self._ids = frozenset(finding.id for finding in rewrite.applied)
        self._with_only = cache(self._replayed)

    def series(self) -> list[Patch]:
        groups = [_Group((finding,), self._files_of(finding)) for finding in self._rewrite.applied]
        groups = [_Group.of(joined) for joined in _connected(groups, _what_it_pays_with)]
        groups = _by_shared_files(self._with_what_they_build_on(_by_shared_files(groups)))
        groups.sort(key=lambda group: sum(finding.worth for finding in group.findings), reverse=True)
        steps = {
            group: files
            for chain in _connected(groups, lambda group: group.files)
            for group, files in self._steps(chain)
        }
        patches: list[Patch] = []
        state: dict[Path, tuple[int, Source]] = {}
        for group in groups:
            old = {path: state[path] for path in steps[group] if path in state}
            if files := {path: new for path, new in steps[group].items() if path not in old or old[path][1] != new}:
                follows = sorted({old[path][0] for path in files if path in old})
                patches.append(
                    Patch(group.findings, {path: source for path, (_, source) in old.items()}, files, follows)
                )
                state |= {path: (len(patches), new) for path, new in files.items()}
        comments = {path: new for path, new in self._rewrite.changed.items() if path not in state}
        return [*patches, Patch((), {}, comments, [])] if comments else patches

    def _files_of(self, finding: Finding) -> frozenset[Path]:
        edited = finding.change.paths if finding.change else ()
        commented = [finding.path, *(review.path for review in finding.review)] if finding.review else []
        return frozenset(path for path in (*edited, *commented) if path in self._rewrite.changed)

    def _replayed(self, ids: frozenset[ChangeId]) -> tuple[frozenset[ChangeId], Mapping[Path, Source]]:
        """Which of these changes can be made without the others, and the files that they give."""
        rewrite = self._rewriter.replay(self._rewrite, self._ids - ids)
        return frozenset(finding.id for finding in rewrite.applied), rewrite.changed

    def _with_what_they_build_on(self, groups: list[_Group]) -> list[_Group]:
        """A change that only another makes possible, such as an import that a constant held back, joins it."""
        if len(groups) < 2:
            return groups
        offered = self._rewriter.replay(self._rewrite, self._ids).answers
        needs = {
            group: self._needed(group.ids, group.ids, [other for other in groups if other is not group])
            for group in groups
            if not group.ids <= offered.keys() and not self._can_be_made(group.ids, group.ids)
        }
        return [_Group.of(joined) for joined in _connected(groups, lambda group: [group, *needs.get(group, ())])]

    def _can_be_made(self, wanted: frozenset[ChangeId], allowed: frozenset[ChangeId]) -> bool:
        return wanted <= self._with_only(allowed)[0]

    def _needed(self, wanted: frozenset[ChangeId], given: frozenset[ChangeId], others: list[_Group]) -> list[_Group]:
        """By halving: few of the others with which the wanted changes can be made, as with `given` they cannot."""
        if len(others) == 1:
            return others
        first, second = others[: len(others) // 2], others[len(others) // 2 :]
        for half in first, second:
            if self._can_be_made(wanted, given | _Group.of(half).ids):
                return self._needed(wanted, given, half)
        found = self._needed(wanted, given | _Group.of(second).ids, first)
        return found + self._needed(wanted, given | _Group.of(found).ids, second)

    def _steps(self, chain: list[_Group]) -> Iterator[tuple[_Group, dict[Path, Source]]]:
        """The files after each of some groups that share files. After the last, they are as they were proved."""
        for count, group in enumerate(chain, 1):
            so_far = _Group.of(chain[:count])
            changed = self._rewrite.changed if group is chain[-1] else self._with_only(so_far.ids)[1]
            yield group, {path: changed[path] for path in sorted(so_far.files) if path in changed}


def _what_it_pays_with(group: _Group) -> Iterable[Hashable]:
    return [library for finding in group.findings if finding.stake for library in finding.stake.pays_with]


def _by_shared_files(groups: list[_Group]) -> list[_Group]:
    """The smallest first, so that a file which many changes share does not gather them all."""
    result: list[_Group] = []
    for group in sorted(groups, key=lambda group: len(group.files)):
        for other in [other for other in result if not other.files.isdisjoint(group.files)]:
            if other.files == group.files or len(other.files | group.files) <= _FILES_IN_A_PATCH:
                result.remove(other)
                group = _Group.of([other, group])
        result.append(group)
    return result


def _connected(groups: list[_Group], keys: Callable[[_Group], Iterable[Hashable]]) -> list[list[_Group]]:
    """Those that have a key in common, directly or through others, in their own order."""
    leader = {group: group for group in groups}
    holder: dict[Hashable, _Group] = {}

    def top(group: _Group) -> _Group:
        while leader[group] is not group:
            group = leader[group]
        return group

    for group in groups:
        for key in keys(group):
            leader[top(group)] = top(holder.setdefault(key, group))
    found: dict[_Group, list[_Group]] = {}
    for group in groups:
        found.setdefault(top(group), []).append(group)
    return list(found.values())
