"""What the child's tasks read about their own task, DAG and run. Much of that has another value in a group."""

import ast
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.flow.calls import call_given
from dagfix.analysis.flow.strings import HOLE, whole_string
from dagfix.analysis.python.tree import ancestors, keyword, last_name, parent, statement_of, symbol_of, text_of
from dagfix.catalog.loggers import LOG_METHODS
from dagfix.rewrite.edit import build
from dagfix_codemods.subdags.find.child_code import ChildCode, fields_holding
from dagfix_codemods.subdags.find.context_reads import (
    DATES_BY_SCHEDULE,
    LAST_SUCCESS,
    OBJECTS,
    InJinja,
    Keys,
    Read,
    Where,
    home_of,
    reads_in,
)
from dagfix_codemods.subdags.ids import edits
from dagfix_codemods.subdags.ids.references import References
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings.dag_arguments import has_same
from dagfix_codemods.subdags.settings.triggers import runs_by_hand

TASK_ID = "a task uses a task id, which gains the group's prefix"
_DAG_ID = "a task uses its DAG's id, which becomes the parent's"
_RUN = "a task looks at its run or its neighbours, which become the parent's"
_CONF = "a task reads `dag_run.conf`, which becomes the parent's"

_OF_ANY_OBJECT = {
    **dict.fromkeys(["task_id", "node_id", "get_task", "get_task_instance", "task_display_name"], TASK_ID),
    **dict.fromkeys(["dag_id", "safe_dag_id", "is_subdag", "dag_display_name", "key"], _DAG_ID),
}
_NEIGHBOURS = ("upstream", "downstream", "get_flat_", "get_direct_", "priority_weight_total")
_SAME_IN_THE_RUN = ("execution_date", "logical_date", "data_interval_start", "data_interval_end", "state")
_REPORTS = LOG_METHODS | {"print", "pprint"}


def changed_reads(migration: Migration, code: ChildCode) -> list[tuple[str, Where]]:
    """Each with what changes."""
    found = [(why, read.where) for read in code.reads if (why := _change(migration, read))]
    found += [(TASK_ID, node) for node in _ids_of_other_tasks(code)]
    followed = migration.project.fact(References).task_ids | {s.node for one in code.references for s in one.tasks}
    # A key that is missing raises in a log line too.
    return [(why, where) for why, where in found if why == _CONF or not (where in followed or _is_harmless(where))]


def _ids_of_other_tasks(code: ChildCode) -> Iterator[ast.Attribute]:
    yield from (node for node in code.work.nodes if isinstance(node, ast.Attribute) and node.attr == "task_id")


def _change(migration: Migration, read: Read) -> str:
    root, member, *rest = *read.path, "", ""
    if root == HOLE or (root in OBJECTS and member in ("", HOLE)):
        return "a task hands its context to code that cannot be followed, and the ids in it change"
    if root in DATES_BY_SCHEDULE:
        # Airflow 2 takes a SubDAG's run for a triggered one, whose neighbouring dates are its own.
        is_on_schedule = (migration.project.workspace.pinned or (2, 0)) < (2, 0)
        is_same = is_on_schedule and all(has_same(site, "schedule") for site in migration.sites)
        return "" if is_same else "a task uses the previous or next date, which now follow the parent's schedule"
    if root in LAST_SUCCESS or root == "triggering_dataset_events":
        return _RUN
    if "run_id" in (root, member):
        is_manual = any(map(runs_by_hand, migration.sites))
        return "a task uses `run_id`, which in a triggered run is no longer the scheduled one" * is_manual
    if root == "task_instance_key_str":
        return _DAG_ID
    if root == "params" or member in ("parent_dag", "external_trigger"):
        return ""
    if member in _OF_ANY_OBJECT:
        return "" if member == "dag_id" and _takes_first_part(read.where, tuple(rest)) else _OF_ANY_OBJECT[member]
    return _change_of_member(migration, root, member, rest[0])


def _change_of_member(migration: Migration, root: str, member: str, key: str) -> str:
    if root == "dag_run":
        return _CONF if member == "conf" else "" if member in _SAME_IN_THE_RUN else _RUN
    if root == "dag":
        is_same = all(has_same(site, member, key) for site in migration.sites)
        return "" if is_same else f"a task reads `dag.{member}`, which becomes the parent's"
    return _RUN if member.startswith(_NEIGHBOURS) else ""


def _takes_first_part(where: Where, rest: Keys) -> bool:
    """The first part of a child's id is its parent's, and so is the first part of the parent's own."""
    code = where.template.code(where.node) if isinstance(where, InJinja) and where.node else ""
    code = (ast.unparse(where) if isinstance(where, ast.AST) else code).replace('"', "'")
    return rest[:3] in (("split", "()", "0"), ("partition", "()", "0")) and "('.'" in code


def _is_harmless(where: Where) -> bool:
    """It is only reported, or tells a pull where to look."""
    if isinstance(where, InJinja):
        given = where.node and where.node.outer
        call = given.outer if given and given.kind == "Keyword" else given
        return call is not None and call.path[-2:] == ("xcom_pull", "()")
    match parent(where):
        case ast.Assign(targets=[ast.Name() as name]) if (symbol := symbol_of(name)) and symbol.scope.outer:
            return len(symbol.bindings) == 1 and all(map(_is_harmless, symbol.uses))
    pull = call_given(where)
    if (pull and last_name(pull.func) == "xcom_pull") or (
        isinstance(where, ast.expr) and (string := whole_string(where)) is not where and "xcom_pull" in text_of(string)
    ):
        return True
    return is_only_reported(where)


def is_only_reported(node: ast.AST) -> bool:
    """In a log line, or in the message of an error."""
    outer = [node, *ancestors(node)]
    is_logged = any(isinstance(call, ast.Call) and last_name(call.func) in _REPORTS for call in outer)
    return is_logged or any(isinstance(statement, ast.Raise) for statement in outer)


def report_reads(migration: Migration, changed: list[tuple[str, Where]]) -> None:
    for why, where in changed:
        if why != TASK_ID or migration.keeps_prefix:
            migration.lose(why, where)
    if any(keyword(site.call, "conf") for site in migration.sites):
        migration.note("The operator's conf goes with it.")


def follow_run(migration: Migration, code: ChildCode) -> None:
    """A task's DAG is now what its `parent_dag` was, and its run is no longer one that a task triggered."""
    for path, where in reads_in(migration.project, code.reach):
        if path[1:2] == ("parent_dag",):
            step = _without_parent_dag(migration, where)
        elif path[1:2] == ("external_trigger",) and code.work.holds(home_of(where)):
            step = _always_triggered(migration, where)
        else:
            continue
        if code.is_shared(home_of(where)) or not edits.write([step]):
            migration.lose(f"a task reads `{path[1]}`, which has another value in a group", where)
        elif isinstance(where, InJinja):
            migration.alter(fields_holding(migration, [home_of(where)]))


def _without_parent_dag(migration: Migration, where: Where) -> edits.Step | None:
    """`if dag.parent_dag:` asks whether this is a SubDAG, so only a read of one of its members is written."""
    if isinstance(where, InJinja):
        node = where.node and where.node.operand
        while node and node.name != "parent_dag":
            node = node.operand
        start = node.operand.end - 1 if node and node.operand else 0
        return edits.in_template(migration, where, (start, node.end, where.template.text[start])) if node else None
    for found in (node for node in ast.walk(where) if isinstance(node, ast.Attribute)):
        is_tested = isinstance(parent(found), ast.If | ast.IfExp | ast.While | ast.Compare | ast.UnaryOp | ast.BoolOp)
        if found.attr == "parent_dag" and not is_tested:
            return edits.replacing(migration, found, partial(migration.editor.keep, found.value))
    return None


def _always_triggered(migration: Migration, where: Where) -> edits.Step | None:
    if not isinstance(where, InJinja) or where.node is None:
        return None
    step, string = edits.in_template(migration, where, (where.node.start, where.node.end, "true")), where.template.home

    def write() -> None:
        edits.write([step])
        migration.note("`dag_run.external_trigger` was always true in the SubDAG, so its templates now say `true`.")
        if isinstance(string, ast.AST) and statement_of(string) not in migration.edited:
            migration.edited.add(statement_of(string))
            comment = build.comment("# `true` was dag_run.external_trigger, which always held in a SubDAG.")
            migration.editor.insert_above(statement_of(string), comment)

    return step and write
