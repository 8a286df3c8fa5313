"""Pulls and branches in the child name its other tasks by bare id. There are three ways to keep them working:

1. Write the group's prefix into them, if they are literals that serve this group alone.
2. Give the group no prefix, if its ids are unique in the parent.
3. Let the running task ask its own group for the prefix.
"""

import ast
import re
from pathlib import Path

from dagfix.analysis.airflow.task import Task
from dagfix.analysis.airflow.task_code import Reach, parts_of
from dagfix.analysis.flow.strings import HOLE
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.child_code import ChildCode, fields_holding
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.program import real
from dagfix_codemods.subdags.ids import edits
from dagfix_codemods.subdags.ids.patterns import LIVE, UNNAMED, only, overlap
from dagfix_codemods.subdags.ids.references import BRANCH_KEYWORDS, Reference, References, Spot
from dagfix_codemods.subdags.migration import Migration

Bare = list[tuple[Reference, Spot]]


def settle_prefix(migration: Migration, code: ChildCode, uses_task_ids: bool) -> None:
    """`uses_task_ids`: the value of an id matters to some task, so the second way comes first."""
    for pull in (one for one in code.references if one.kind == "pull" and not one.tasks):
        migration.lose("a pull without task_ids now also sees the parent's tasks", pull.where)
    bare = [(one, spot) for one in code.references for spot in one.tasks if spot.values != {LIVE}]
    passed = _passed_ids(migration)
    groups = (group for task in migration.all_tasks for group in task.place.groups)
    bare_group = next((group[0] for group in groups if "" in migration.program.ids.prefixes(group)), None)
    prefers_bare = uses_task_ids or bare_group is not None or bool(passed)
    if not prefers_bare and _write_prefix(migration, code, bare):
        return
    if all(_ids_are_unique(migration, site) and not _pulls_across(migration, code, site) for site in migration.sites):
        migration.keeps_prefix = False
        return
    if bare_group:
        reason = "a group in the child has no prefix, and its ids may clash"
        raise Blocked.at(bare_group, reason, "remove its prefix_group_id")
    for node in passed:
        migration.lose("an operator is given a sibling's id without the group's prefix", node)
    if not (prefers_bare and _write_prefix(migration, code, bare)):
        _ask_the_group(migration, code, bare)


def _home(reference: Reference, spot: Spot) -> ast.AST | Path:
    return spot.node if isinstance(spot.node, ast.expr) else reference.home


def _write_prefix(migration: Migration, code: ChildCode, bare: Bare) -> bool:
    group = only(group_id for site in migration.sites for group_id in site.group_ids)
    if any(not group or code.is_shared(_home(one, spot)) or LIVE in "".join(spot.values) for one, spot in bare):
        return False
    if not edits.write([edits.surrounded(migration, spot, [f"{group}."]) for _, spot in bare]):
        return False
    _declare(migration, bare)
    return True


def _ask_the_group(migration: Migration, code: ChildCode, bare: Bare) -> None:
    """`child_id` gives the prefix of the running task's own group, so no other group may be involved."""
    own = {task.call for task in migration.all_tasks}
    is_flat = not any(task.place.groups for task in migration.all_tasks)
    grouped = [task for site in migration.sites for task in site.files.tasks if task.place.groups]
    in_groups = Reach(migration.project, (part for task in grouped if task.call not in own for part in parts_of(task)))
    _declare(migration, bare, is_shared=True)
    for reference, spot in dict.fromkeys(bare):
        home = _home(reference, spot)
        is_safe = is_flat and not (in_groups.holds(home) and code.is_shared(home))
        if not is_safe or not edits.write([edits.in_own_group(migration, reference, spot)]):
            what = f"a {reference.kind} names a task by an id that does not get the group's prefix"
            migration.lose(what, spot.node or reference.where)


def _declare(migration: Migration, bare: Bare, is_shared: bool = False) -> None:
    migration.alter(BRANCH_KEYWORDS if any(one.kind == "branch" for one, _ in bare) else ())
    strings = (one.home for one, _ in bare if not isinstance(one.where, ast.Call))
    migration.alter(fields_holding(migration, strings, anywhere=is_shared))


def _passed_ids(migration: Migration) -> list[ast.expr]:
    """Arguments that hand a sibling's bare id to an operator whose code is out of sight."""
    siblings = {text for task in migration.all_tasks for text in task.ids} - {HOLE}
    return [
        given.value
        for task in migration.all_tasks
        for given in task.call.keywords
        if given.arg and "task_id" in given.arg and not re.match(r"task_id$|external_|follow_", given.arg)
        if overlap(migration.program.texts(given.value, task.frame) - UNNAMED, siblings)
    ]


def _pulls_across(migration: Migration, code: ChildCode, site: Site) -> bool:
    """Whether one side pulls a bare id of the other. That gave None, and without a prefix it would give a value."""

    def names(pulls: list[Reference], tasks: list[Task]) -> bool:
        pulled = {value for pull in pulls if pull.kind == "pull" for spot in pull.tasks for value in spot.values}
        return bool(pulled) and overlap(pulled - UNNAMED, {text for task in tasks for text in task.full_ids} - {HOLE})

    theirs = migration.project.fact(References).pulls_in(site.parent_dag.work)
    theirs = [pull for pull in theirs if not code.reach.holds(pull.home)]
    return names(code.references, site.parent_dag.own_tasks) or names(theirs, real(migration.tasks(site)))


def _ids_are_unique(migration: Migration, site: Site) -> bool:
    """Whether the child's tasks could join the parent under their bare ids, whatever other SubDAGs do."""
    if len(site.occurrences) > 1 or site.occurrences[0].place.repeats:
        return False
    own, by_id = real(migration.tasks(site)), site.files.by_id
    starts = {site.made_by[0]} if site.made_by else set(map(migration.outermost_call, own))
    for text in {text for task in own for text in task.full_ids}:
        for other in site.files.tasks if HOLE in text else (*by_id.get(text, ()), *by_id.get(HOLE, ())):
            labels = {label for group in other.place.groups for label in site.program.ids.prefixes(group)}
            is_own = any(other.call is start or other.is_built_by(start) for start in starts)
            if not is_own and real([other]) and overlap([text], other.full_ids | labels):
                return False
    return True
