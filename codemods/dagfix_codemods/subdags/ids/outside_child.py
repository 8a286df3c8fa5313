"""Pulls, sensors and branches, anywhere in the project, that name the child, its tasks or its operator."""

import ast
from collections.abc import Iterable

from dagfix.analysis.python.tree import ancestors, has_unpacking, is_inside, keyword, module_of, parent, string_value
from dagfix.rewrite.edit.blocks import separator
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.task_code import fields_holding
from dagfix_codemods.subdags.find.tasks import Task, full_ids
from dagfix_codemods.subdags.ids import edits
from dagfix_codemods.subdags.ids.references import (
    BRANCH_KEYWORDS,
    Mention,
    Spot,
    all_mentions,
    branch_mention,
    whole_string,
)
from dagfix_codemods.subdags.ids.strings import ANY, LIVE, Piece, only, overlap
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.write.helper_module import GATE, JOIN

_SENSOR_FIELDS = ("external_dag_id", "external_task_id", "external_task_ids", "external_task_group_id")


def follow_mentions(migration: Migration, other_children: Iterable[str]) -> None:
    """`other_children` are the ids of the SubDAGs that this change leaves."""
    others = list(other_children)
    for mention in migration.project.fact(all_mentions):
        is_test = isinstance(mention.home, ast.AST) and migration.project.layout.is_test(module_of(mention.home).path)
        if mention.dag is None or is_test:
            continue
        named = {value for value in mention.dag.values if value.strip(ANY + LIVE + ".")}
        if sites := [site for site in migration.sites if overlap(filter(_has_label, named), site.child_ids)]:
            is_sure = all(
                overlap([value], {one for site in sites for one in site.child_ids}) for value in mention.dag.values
            )
            is_sure &= named == mention.dag.values and not overlap(named, others)
            if not is_sure or not _point_at_parent(migration, mention, mention.dag, sites):
                migration.lose(f"a {mention.kind} still names the child's DAG id, which is gone", mention.home)
        elif mention.kind != "pull":
            _follow_operator_id(migration, mention, named)
        if not sites and named != mention.dag.values and _may_name_a_task(migration, mention, mention.dag):
            migration.lose(f"a {mention.kind} may name the child's DAG id, which is gone", mention.home)


def _has_label(dag_id: str) -> bool:
    return "." in dag_id


def _may_name_a_task(migration: Migration, mention: Mention, dag: Spot) -> bool:
    text = edits.written(migration, dag)
    if "parent_dag." in text or text.endswith((".dag_id", "[0]")):
        return False
    own = {text for task in migration.all_tasks for text in full_ids(task)} - {ANY}
    return overlap({value for spot in mention.tasks for value in spot.values} - {ANY, LIVE}, own)


def _point_at_parent(migration: Migration, mention: Mention, dag: Spot, sites: list[Site]) -> bool:
    found = edits.as_parent(migration, dag)
    outer = only(group_id.rpartition(".")[0] for site in sites for group_id in site.group_ids)
    if found is None or outer is None:
        return False
    replacement, label = found
    group: list[Piece] = [f"{outer}." if outer else "", *label]
    migration.alter(
        fields_holding(migration, [mention.home], anywhere=True) if mention.kind == "pull" else _SENSOR_FIELDS
    )
    if mention.tasks:
        bare = [spot for spot in mention.tasks if spot.values != {LIVE}] if migration.keeps_prefix else []
        return edits.write(migration, [replacement, *(edits.surrounded(migration, one, [*group, "."]) for one in bare)])
    # It waited for the child's whole run.
    given = dag.node and parent(dag.node)
    end = _end_of_group(migration, mention, sites)
    call = mention.home
    if mention.kind == "pull" or not dag.node or not isinstance(given, ast.keyword) or not isinstance(call, ast.Call):
        return False
    if has_unpacking(call) or parent(given) is not call or isinstance(parent(call), ast.Attribute):
        return False
    code = edits.code_for(migration, [*group, end], dag.node)
    if unset := keyword(call, "external_task_id"):
        migration.draft.replace(unset, code)
    else:
        migration.draft.append(given, f"{separator(given)}external_task_id={code}")
    return edits.write(migration, [replacement])


def _follow_operator_id(migration: Migration, mention: Mention, dag_ids: set[str]) -> None:
    for spot in mention.tasks:
        known = spot.values - {ANY, LIVE}
        sites = [
            site for site in migration.sites if overlap(dag_ids, site.parent_ids) and overlap(known, site.group_ids)
        ]
        given = spot.node and parent(spot.node)
        if not sites or getattr(given, "arg", None) == "external_task_group_id":
            continue
        is_sure = all(
            overlap([value], {one for site in sites for one in site.group_ids} - {ANY}) for value in spot.values
        )
        is_sure &= mention.dag is not None and mention.dag.values <= {one for site in sites for one in site.parent_ids}
        migration.alter(_SENSOR_FIELDS)
        if not is_sure or not _name_end(migration, spot, _end_of_group(migration, mention, sites)):
            migration.lose(f"a {mention.kind} still names the operator's task id, which is gone", mention.home)


def _name_end(migration: Migration, spot: Spot, end: str) -> bool:
    is_bare = not migration.keeps_prefix and any("." in value for value in spot.values)
    return not is_bare and edits.write(migration, [edits.surrounded(migration, spot, [], end)])


def _end_of_group(migration: Migration, mention: Mention, sites: list[Site]) -> str:
    """What follows the group's id in that of the task which now stands for it."""
    is_join = mention.kind == "sensor"
    (migration.needs_join if is_join else migration.needs_gate).update(sites)
    if is_join and isinstance(mention.home, ast.Call):
        _follow_states(migration, mention.home)
    return ("." if migration.keeps_prefix else "_") + (JOIN if is_join else GATE)


def _follow_states(migration: Migration, sensor: ast.Call) -> None:
    """Where the operator ended `failed`, the join ends `upstream_failed`."""
    for key in ("allowed_states", "failed_states"):
        given = keyword(sensor, key)
        lists = [value for value, _ in migration.reader.values(given)] if given else []
        states = " ".join(map(ast.unparse, lists)).lower()
        is_readable = all(isinstance(value, ast.List | ast.Tuple | ast.Set | ast.Constant) for value in lists)
        if is_readable and ("failed" not in states or "upstream_failed" in states):
            continue
        if isinstance(given, ast.List):
            state = migration.literal("upstream_failed", sensor)
            migration.draft.append(given.elts[-1], f", {state}")
            migration.alter([key])
        else:
            migration.lose(f"a sensor's `{key}` must have upstream_failed to see that the group failed", sensor)


def follow_branches(migration: Migration, site: Site, before: Iterable[Task]) -> None:
    """From 2.10 a branch may return a group's id. Before that it must return the gate's."""
    branches = {task.call: task for task in before if task.is_branch} if migration.version < (2, 10) else {}
    for branch in branches.values():
        mention = branch_mention(migration.reader, branch)
        for spot in (spot for spot in mention.tasks if overlap(spot.values, site.group_ids)):
            migration.alter(BRANCH_KEYWORDS)
            if not spot.values <= site.group_ids or not _name_end(
                migration, spot, _end_of_group(migration, mention, [site])
            ):
                migration.lose("a branch may return the group's id, which needs Airflow 2.10", spot.node or branch.call)


def report_other_names(migration: Migration) -> None:
    """A string that spells the child's id, and that no rule above has followed."""
    child_ids = {one for site in migration.sites for one in site.child_ids}
    endings = {"." + one.rpartition(".")[2] for one in child_ids} - {"." + ANY}
    followed = [
        mention.dag.node for mention in migration.project.fact(all_mentions) if mention.dag and mention.dag.node
    ]
    for module in migration.project.loaded_modules:
        for node in module.nodes(ast.Constant) if any(ending in module.text for ending in endings) else ():
            if not (string_value(node) or "").endswith(tuple(endings)) or migration.draft.is_gone(node):
                continue
            string = whole_string(node)
            is_followed = any(is_inside(node, other) for other in followed) or _builds_a_child(string)
            if not is_followed and overlap(migration.reader.texts(string), child_ids):
                migration.lose("a string spells the child's DAG id, which is gone", node)


def _builds_a_child(string: ast.expr) -> bool:
    """It is the id of a `DAG(...)`, which another family may have too."""
    calls = (outer for outer in ancestors(string) if isinstance(outer, ast.Call))
    return any(ast.unparse(call.func).endswith("DAG") for call in calls)
