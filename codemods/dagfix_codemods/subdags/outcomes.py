"""Each operator's outcome: its migration, a preparation that leads to one, or the reason why it is left."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import module_of
from dagfix.rewrite.engine.change import Change, Skip
from dagfix.rewrite.engine.codemod import skip_at
from dagfix.rewrite.engine.render import InvalidCode, Renderer
from dagfix_codemods.subdags.find.program import Program
from dagfix_codemods.subdags.plan import as_they_stand, subject_of, title_of
from dagfix_codemods.subdags.prepare.copied_examples import import_own_copy
from dagfix_codemods.subdags.prepare.steps import preparations

# A subclass becomes a function, that is written out at its callers, and the child's helper is written out too.
_MOST_PREPARATIONS = 3
_MOST_FOLLOWED = 4


def outcomes(project: Project) -> Iterator[Change | Skip]:
    changes, left = project.fact(as_they_stand)
    yield from changes
    tried: dict[tuple[Path, int, str], Change | None] = {}
    offered = set()
    for call, obstacle in left.items():
        change = import_own_copy(project, call) or _preparation(project, call, tried)
        if change is None:
            yield skip_at(call, subject_of(call), title_of(project.fact(Program), [call]), obstacle)
        elif _place(change) not in offered:
            offered.add(_place(change))
            yield change


def _place(change: Change) -> tuple[Path, int, str]:
    return change.path, change.line, change.subject


def _preparation(project: Project, call: ast.Call, tried: dict[tuple[Path, int, str], Change | None]) -> Change | None:
    """One after which the migration follows. If that will need a decision, so does this."""
    for change in preparations(project.fact(Program), call):
        if _place(change) not in tried:
            following = _migrations_after(project, change, _MOST_PREPARATIONS - 1)
            caveats = [one.caveat for one in following]
            caveat = change.caveat or (caveats[0] if all(caveats) and caveats else None)
            tried[_place(change)] = replace(change, caveat=caveat) if following else None
        if tried[_place(change)]:
            return tried[_place(change)]
    return None


def _migrations_after(project: Project, change: Change, further: int) -> list[Change]:
    """Those that the change makes possible, if need be with further preparations."""
    try:
        prepared = project.with_files(Renderer.of(project).render([change], project.modules).values())
    except InvalidCode:
        return []
    known = {(one.path, one.subject) for one in project.fact(as_they_stand)[0]}
    changes, left = prepared.fact(as_they_stand)
    if new := [one for one in changes if (one.path, one.subject) not in known]:
        return new
    stuck = {ast.dump(call): obstacle.reason for call, obstacle in project.fact(as_they_stand)[1].items()}
    moved_on = (
        call for call in left if module_of(call).path in change.paths or stuck.get(ast.dump(call)) != left[call].reason
    )
    steps = (
        step
        for call in islice(moved_on, _MOST_FOLLOWED if further else 0)
        for step in preparations(prepared.fact(Program), call)
    )
    return next(filter(None, (_migrations_after(prepared, step, further - 1) for step in steps)), [])
