"""What the upgrade's codemods share: where they look, and how their many small edits become changes."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import column_of, module_of
from dagfix.catalog.moves import Moves
from dagfix.rewrite.edit import Editor
from dagfix.rewrite.edit.build import Expression
from dagfix.rewrite.engine.change import Change, Review, Skip
from dagfix.rewrite.engine.codemod import Blocked, skip_at


@dataclass(frozen=True)
class Fix:
    """One edit. Those of a file that have the same title and caveat are one change, and one question."""

    node: ast.AST
    title: str
    write: Callable[[Editor], None]
    caveat: str | None = None
    review: tuple[Review, ...] = ()


def changes(project: Project, found: Iterable[Fix | Change | Skip]) -> Iterator[Change | Skip]:
    groups: defaultdict[tuple[Path, str, str | None], list[Fix]] = defaultdict(list)
    for item in found:
        if isinstance(item, Fix):
            groups[module_of(item.node).path, item.title, item.caveat].append(item)
        else:
            yield item
    for fixes in groups.values():
        try:
            yield _change(project, fixes)
        except Blocked:
            yield from _without_blocked(project, fixes)


def _change(project: Project, fixes: list[Fix]) -> Change:
    editor = Editor(project)
    for fix in fixes:
        fix.write(editor)
    first = min(fixes, key=lambda fix: getattr(fix.node, "lineno", 0))
    subject = f"{first.title}: {first.caveat}" if first.caveat else first.title
    review = tuple(dict.fromkeys(line for fix in fixes for line in fix.review))
    return editor.change(first.node, subject, first.title, caveat=first.caveat, review=review)


def _without_blocked(project: Project, fixes: list[Fix]) -> Iterator[Change | Skip]:
    writable = []
    for fix in fixes:
        try:
            writable.append((fix, _change(project, [fix])))
        except Blocked as blocked:
            yield skip_at(fix.node, fix.title, fix.title, blocked.obstacle)
    try:
        yield from [_change(project, [fix for fix, _ in writable])] if writable else ()
    except Blocked:
        yield writable[0][1]  # the others follow in later rounds


def left(node: ast.AST, title: str, reason: str, cure: str) -> Skip:
    """`reason` is the cause, under which the summary groups it; `cure` is the replacement."""
    return Skip(module_of(node).path, getattr(node, "lineno", 1), title, title, reason, cure, column=column_of(node))


def review(node: ast.AST, reason: str) -> Review:
    return Review(reason, module_of(node).path, getattr(node, "lineno", 1))


def modules_with(project: Project, *words: str) -> list[Module]:
    """Those that may be changed and whose text has one of the words."""
    found = (module for module in project.modules.values() if any(word in module.text for word in words))
    return [module for module in found if project.may_change(module.path)]


def moves_of(project: Project) -> Moves:
    assert project.target, "an upgrade has a target"
    return Moves(project.target)


def target_name(project: Project) -> str:
    return "Airflow {}.{}".format(*moves_of(project).target)


def is_from_before(project: Project, version: tuple[int, int]) -> bool:
    """Whether the code is known to have run on an older Airflow than this."""
    upgrade = project.workspace.upgrade
    return upgrade is not None and upgrade.source < version


def crosses_to_3(project: Project) -> bool:
    return is_from_before(project, (3, 0)) and project.at_least((3, 0))


def current(editor: Editor, near: ast.AST, dotted: str) -> Expression:
    """How code at `near` spells what Airflow 2.11 has under this path, wherever the target has it."""
    move = moves_of(editor.project).of_name(dotted)
    module, _, name = (move.to if move and move.to else dotted).rpartition(".")
    return editor.need(near, module, name)
