"""Pulls, sensors and branches, anywhere in the project, that name the child, its tasks or its operator."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence

from dagfix.analysis.airflow.task import Task
from dagfix.analysis.flow.strings import HOLE, Piece, whole_string
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import ancestors, has_unpacking, keyword, module_of, parent, string_value
from dagfix.rewrite.edit import build
from dagfix_codemods.subdags.find.child_code import fields_holding
from dagfix_codemods.subdags.find.context_reads import InJinja
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.program import Program
from dagfix_codemods.subdags.ids import edits
from dagfix_codemods.subdags.ids.patterns import LIVE, UNNAMED, only, overlap
from dagfix_codemods.subdags.ids.references import BRANCH_KEYWORDS, Reference, References, Spot, of_branch
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.write.helper_module import GATE, JOIN

_SENSOR_FIELDS = ("external_dag_id", "external_task_id", "external_task_ids", "external_task_group_id")


def follow_references(migration: Migration, all_sites: Sequence[Site]) -> None:
    for reference in migration.project.fact(References).across_dags:
        home, dag, kind = reference.home, reference.dag, reference.kind
        if dag is None or (isinstance(home, ast.AST) and migration.project.layout.is_test(module_of(home).path)):
            continue
        named = {value for value in dag.values if value.strip(HOLE + LIVE + ".")}
        dotted = [value for value in named if "." in value]
        if sites := [site for site in migration.sites if overlap(dotted, site.child_ids)]:
            own = {one for site in sites for one in site.child_ids}
            others = (one for site in all_sites if site not in migration.sites for one in site.child_ids)
            is_sure = named == dag.values and all(overlap([value], own) for value in named)
            if not is_sure or overlap(named, others) or not _point_at_parent(migration, reference, dag, sites):
                migration.lose(f"a {kind} still names the child's DAG id, which is gone", reference.where)
        elif kind != "pull":
            _follow_operator_id(migration, reference, named)
        if not sites and named != dag.values and _may_name_a_task(migration, reference, dag):
            migration.lose(f"a {kind} may name the child's DAG id, which is gone", reference.where)


def _may_name_a_task(migration: Migration, reference: Reference, dag: Spot) -> bool:
    node = dag.node
    text = node.template.code(node.node) if isinstance(node, InJinja) and node.node else ""
    text = ast.unparse(node) if isinstance(node, ast.expr) else text
    if "parent_dag." in text or text.endswith((".dag_id", "[0]")):
        return False
    own = {text for task in migration.all_tasks for text in task.full_ids} - {HOLE}
    return overlap({value for spot in reference.tasks for value in spot.values} - UNNAMED, own)


def _point_at_parent(migration: Migration, reference: Reference, dag: Spot, sites: list[Site]) -> bool:
    shorten, label = edits.as_parent(migration, dag)
    outer = only(group_id.rpartition(".")[0] for site in sites for group_id in site.group_ids)
    if shorten is None or outer is None:
        return False
    group: list[Piece] = [f"{outer}." if outer else "", *label]
    is_pull, call = reference.kind == "pull", reference.where
    strings = [reference.home] * isinstance(call, InJinja)
    migration.alter(fields_holding(migration, strings, anywhere=True) if is_pull else _SENSOR_FIELDS)
    if reference.tasks:
        bare = [spot for spot in reference.tasks if spot.values != {LIVE}] if migration.keeps_prefix else []
        return edits.write([shorten, *(edits.surrounded(migration, one, [*group, "."]) for one in bare)])
    # It waited for the child's whole run.
    given = parent(dag.node) if isinstance(dag.node, ast.expr) else None
    end = _end_of_group(migration, reference, sites)
    if is_pull or not isinstance(given, ast.keyword) or not isinstance(call, ast.Call):
        return False
    if has_unpacking(call) or parent(given) is not call or isinstance(parent(call), ast.Attribute):
        return False
    join = edits.string_of(migration, [*group, end])
    if unset := keyword(call, "external_task_id"):
        migration.editor.replace(unset, join)
    else:
        migration.editor.add_keyword(call, "external_task_id", join, after=given)
    return edits.write([shorten])


def _follow_operator_id(migration: Migration, reference: Reference, dag_ids: set[str]) -> None:
    for spot in reference.tasks:
        known = spot.values - UNNAMED
        sites = [one for one in migration.sites if overlap(dag_ids, one.parent_ids) and overlap(known, one.group_ids)]
        given = parent(spot.node) if isinstance(spot.node, ast.expr) else None
        if not sites or getattr(given, "arg", None) == "external_task_group_id":
            continue
        group_ids = {one for site in sites for one in site.group_ids} - {HOLE}
        is_sure = all(overlap([value], group_ids) for value in spot.values)
        is_sure &= reference.dag is not None and reference.dag.values <= {one for s in sites for one in s.parent_ids}
        migration.alter(_SENSOR_FIELDS)
        if not is_sure or not _name_end(migration, spot, _end_of_group(migration, reference, sites)):
            migration.lose(f"a {reference.kind} still names the operator's task id, which is gone", reference.where)


def _name_end(migration: Migration, spot: Spot, end: str) -> bool:
    is_bare = not migration.keeps_prefix and any("." in value for value in spot.values)
    return not is_bare and edits.write([edits.surrounded(migration, spot, [], end)])


def _end_of_group(migration: Migration, reference: Reference, sites: list[Site]) -> str:
    """What follows the group's id in that of the task which now stands for it."""
    is_join = reference.kind == "sensor"
    (migration.needs_join if is_join else migration.needs_gate).update(sites)
    if is_join and isinstance(reference.where, ast.Call):
        _follow_states(migration, reference.where)
    return ("." if migration.keeps_prefix else "_") + (JOIN if is_join else GATE)


def _follow_states(migration: Migration, sensor: ast.Call) -> None:
    """Where the operator ended `failed`, the join ends `upstream_failed`."""
    for key in ("allowed_states", "failed_states"):
        given = keyword(sensor, key)
        lists = [value for value, _ in migration.program.values(given)] if given else []
        states = " ".join(map(ast.unparse, lists)).lower()
        is_readable = all(isinstance(value, ast.List | ast.Tuple | ast.Set | ast.Constant) for value in lists)
        if (is_readable and ("failed" not in states or "upstream_failed" in states)) or given in migration.edited:
            continue
        if isinstance(given, ast.List):
            migration.edited.add(given)
            migration.editor.add_item(given, build.literal("upstream_failed"))
            migration.alter([key])
        else:
            migration.lose(f"a sensor's `{key}` must have upstream_failed to see that the group failed", sensor)


def follow_branches(migration: Migration, site: Site, before: Iterable[Task]) -> None:
    """From 2.10 a branch may return a group's id. Before that it must return the gate's."""
    branches = {task.call: task for task in before if task.is_branch} if migration.version < (2, 10) else {}
    for reference in (of_branch(migration.program, branch) for branch in branches.values()):
        for spot in (spot for spot in reference.tasks if overlap(spot.values, site.group_ids)):
            migration.alter(BRANCH_KEYWORDS)
            is_sure = spot.values <= site.group_ids
            if not is_sure or not _name_end(migration, spot, _end_of_group(migration, reference, [site])):
                what = "a branch may return the group's id, which needs Airflow 2.10"
                migration.lose(what, spot.node or reference.where)


def report_other_names(migration: Migration) -> None:
    """A string that spells the child's id, and that no rule above has followed."""
    child_ids = {one for site in migration.sites for one in site.child_ids}
    for label in sorted({one.rpartition(".")[2] for one in child_ids}):
        for node in migration.project.fact(_dotted_strings).get(label, ()):
            if not migration.editor.is_gone(node) and overlap(migration.program.texts(whole_string(node)), child_ids):
                migration.lose("a string spells the child's DAG id, which is gone", node)


def _dotted_strings(project: Project) -> dict[str, list[ast.Constant]]:
    """By their last part. None is in a reference, or the id of a `DAG(...)`, which another family may have too."""
    program, found = project.fact(Program), defaultdict(list)
    followed = {reference.dag.node for reference in project.fact(References).across_dags if reference.dag}
    for node in (node for module in project.loaded_modules for node in module.nodes(ast.Constant)):
        _, dot, label = (string_value(node) or "").rpartition(".")
        if dot and not any(outer in followed or program.is_dag(outer) for outer in (node, *ancestors(node))):
            found[label].append(node)
    return found
