"""Pulls and branches in the child name its other tasks by bare id. There are three ways to keep them working:

1. Write the group's prefix into them, if they are literals that serve this group alone.
2. Give the group no prefix, if its ids are unique in the parent.
3. Let the running task ask its own group for the prefix.
"""

import ast
import re

from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.reachable import Reach, parts_of
from dagfix_codemods.subdags.find.task_code import ChildCode, fields_holding
from dagfix_codemods.subdags.find.tasks import WRAPPER, Task, full_ids, group_labels
from dagfix_codemods.subdags.ids import edits
from dagfix_codemods.subdags.ids.references import BRANCH_KEYWORDS, Mention, Spot
from dagfix_codemods.subdags.ids.strings import ANY, LIVE, only, overlap
from dagfix_codemods.subdags.migration import Migration

Bare = list[tuple[Mention, Spot]]


def settle_prefix(migration: Migration, code: ChildCode, uses_task_ids: bool) -> None:
    """`uses_task_ids`: the value of an id matters to some task, so the second way comes first."""
    for mention in code.mentions:
        if mention.kind == "pull" and not mention.tasks:
            migration.lose("a pull without task_ids now also sees the parent's tasks", mention.home)
    bare = [(mention, spot) for mention in code.mentions for spot in mention.tasks if spot.values != {LIVE}]
    passed = _passed_ids(migration)
    groups = (group for task in migration.all_tasks for group in task.place.groups)
    has_bare_group = any("" in group_labels(migration.reader, group) for group in groups)
    prefers_bare = uses_task_ids or has_bare_group or bool(passed)
    if not prefers_bare and _write_prefix(migration, code, bare):
        return
    if _ids_are_unique(migration) and not _pulls_across(migration, code):
        migration.keeps_prefix = False
        return
    if has_bare_group:
        raise Blocked.at(migration.child.dag, "a group in the child has no prefix, and its ids may clash")
    for node in passed:
        migration.lose("an operator is given a sibling's id without the group's prefix", node)
    if not (prefers_bare and _write_prefix(migration, code, bare)):
        _ask_the_group(migration, code, bare)


def _write_prefix(migration: Migration, code: ChildCode, bare: Bare) -> bool:
    group = only(group_id for site in migration.sites for group_id in site.group_ids)
    for mention, spot in bare:
        if not group or code.shared.holds(spot.node or mention.home) or LIVE in "".join(spot.values):
            return False
    if not edits.write(migration, [edits.surrounded(migration, spot, [f"{group}."]) for _, spot in bare]):
        return False
    _declare(migration, bare)
    return True


def _ask_the_group(migration: Migration, code: ChildCode, bare: Bare) -> None:
    """`child_id` gives the prefix of the running task's own group, so no other group may be involved."""
    own = {task.call for task in migration.all_tasks}
    is_flat = not any(task.place.groups for task in migration.all_tasks)
    grouped = [task for site in migration.sites for task in site.neighbourhood if task.place.groups]
    in_groups = Reach(migration.reader, (part for task in grouped if task.call not in own for part in parts_of(task)))
    _declare(migration, bare, is_shared=True)
    for mention, spot in dict.fromkeys(bare):
        home = spot.node or mention.home
        is_safe = is_flat and not (code.shared.holds(home) and in_groups.holds(home))
        if not is_safe or not edits.write(migration, [edits.in_own_group(migration, mention, spot)]):
            migration.lose(f"a {mention.kind} names a task by an id that does not get the group's prefix", home)


def _declare(migration: Migration, bare: Bare, is_shared: bool = False) -> None:
    migration.alter(BRANCH_KEYWORDS if any(mention.kind == "branch" for mention, _ in bare) else ())
    migration.alter(fields_holding(migration, [mention.home for mention, _ in bare], anywhere=is_shared))


def _passed_ids(migration: Migration) -> list[ast.expr]:
    """Arguments that hand a sibling's bare id to an operator."""
    siblings = {text for task in migration.all_tasks for text in task.ids} - {ANY}
    return [
        given.value
        for task in migration.all_tasks
        for given in task.call.keywords
        if given.arg and "task_id" in given.arg and not re.match(r"task_id$|external_|follow_", given.arg)
        if overlap(migration.reader.texts(given.value, task.frame) - {ANY, LIVE}, siblings)
    ]


def _pulls_across(migration: Migration, code: ChildCode) -> bool:
    """Whether one side pulls a bare id of the other. That gave None, and without a prefix it would give a value."""

    def names(pull: Mention, tasks: list[Task]) -> bool:
        pulled = {value for spot in pull.tasks for value in spot.values} - {ANY, LIVE}
        return overlap(pulled, {text for task in tasks if task.kind != WRAPPER for text in full_ids(task)} - {ANY})

    return any(names(pull, code.parents_tasks) for pull in code.mentions if pull.kind == "pull") or any(
        names(pull, migration.all_tasks) and code.of_parents.holds(pull.home) for pull in code.other_pulls
    )


def _ids_are_unique(migration: Migration) -> bool:
    """Whether the child's tasks could join each parent under their bare ids."""
    for site in migration.sites:
        own = [task for task in migration.tasks(site) if task.kind != WRAPPER]
        others = [task for task in migration.outside(site) if task.kind != WRAPPER]
        taken = {text for task in others for text in full_ids(task)}
        taken |= {label for task in others for group in task.place.groups for label in group_labels(site.reader, group)}
        is_once = len(site.occurrences) == 1 and not site.occurrences[0].place.repeats
        if not is_once or overlap({text for task in own for text in full_ids(task)}, taken):
            return False
    return True
