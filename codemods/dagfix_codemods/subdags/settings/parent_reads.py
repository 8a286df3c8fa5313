"""What the two sides see of each other once they share a DAG: its tasks, XComs, params and macros."""

import ast
from collections.abc import Iterable, Mapping

from dagfix.analysis.airflow.policies import Policies
from dagfix.analysis.flow.frames import Bound
from dagfix.analysis.flow.strings import HOLE
from dagfix.analysis.python.tree import argument, call_of, keyword, last_name, parent
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.child_code import ChildCode, uses_in_jinja
from dagfix_codemods.subdags.find.context_reads import InJinja, Where, home_of, reads_in
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.operators import OPERATOR
from dagfix_codemods.subdags.find.program import real
from dagfix_codemods.subdags.ids.patterns import LIVE, overlap
from dagfix_codemods.subdags.ids.references import References
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings import default_args
from dagfix_codemods.subdags.settings.child_reads import is_only_reported
from dagfix_codemods.subdags.settings.gate_and_join import Surroundings
from dagfix_codemods.subdags.settings.triggers import conf_keys

_BY_ID = ("get_task_instance", "get_task", "has_task")
_OF_ALL = ("get_task_instances", "tasks", "task_ids", "task_dict", "task_count", "roots", "leaves", "subdags")
_OF_RELATIVES = ("get_flat_relatives", "get_flat_relative_ids", "get_direct_relatives", "get_direct_relative_ids")
_WHOLE_PARAMS = ("items", "keys", "values", "copy", "dump", "get", HOLE)


def report_lookups(migration: Migration, code: ChildCode, site: Site, around: Surroundings) -> None:
    """Of the operator, by the parent's tasks while they run."""
    for path, where in site.parent_dag.reads:
        member = (*path, "")[1] if path[0] != "params" else ""
        if member.startswith(("upstream_", "downstream_")):
            neighbours = around.after if member.startswith("up") else around.before
            sees = site.program.work_of(neighbours).holds(home_of(where))
        else:
            sees = member in (*_OF_ALL, *_OF_RELATIVES) or (member in _BY_ID and _may_name(site, where, member))
        if sees:
            what = "a task of the parent looks at the operator, and now finds the group's tasks or nothing"
            migration.lose(what, where)
    for pull in migration.project.fact(References).pulls_in(site.parent_dag.work):
        if not pull.tasks and not code.reach.holds(pull.home):
            migration.lose("a pull without task_ids in the parent now also sees the group's tasks", pull.where)


def _may_name(site: Site, where: Where, method: str) -> bool:
    if isinstance(where, InJinja):
        given = [call.argument(0, "task_id") for call in where.template.calls(method)]
        return not given or overlap((one.text if one else HOLE for one in given), site.group_ids)
    calls = [node for node in ast.walk(where) if isinstance(node, ast.Call) and last_name(node.func) == method]
    named = [argument(call, 0, "task_id") for call in calls]
    return any(not one or overlap(site.program.texts(one) - {LIVE}, site.group_ids) for one in named)


def report_walks(migration: Migration, site: Site) -> None:
    """Code that gets at the parent's tasks during the parse met the operator, and now meets the child's tasks."""
    for use in site.parent_dag.uses_of_all_tasks:
        name, call = getattr(use, "attr", ""), call_of(use)
        if name in ("get_task", "has_task", "set_dependency") and call:
            ids = {
                text
                for node in (*call.args, *(one.value for one in call.keywords))
                for text in site.program.texts(node)
            }
            if overlap(ids, site.group_ids):
                reason = "the operator may be looked up through the DAG object, where a group is not found"
                raise Blocked.at(use, reason, "wire the tasks by their variables")
        elif name not in ("leaves", "roots") or not isinstance(parent(use), ast.BinOp):
            migration.lose("code that goes through the parent's tasks now also reaches those of the SubDAG", use)
    for node in migration.project.fact(Policies).nodes:
        is_id = isinstance(node, ast.Attribute) and node.attr in ("task_id", "dag_id", "is_subdag", "parent_dag")
        if (is_id and not is_only_reported(node)) or last_name(node) == OPERATOR:
            migration.lose("a cluster policy looks at ids or SubDAGs, and may now treat the tasks otherwise", node)


def report_leaks(migration: Migration, code: ChildCode, site: Site) -> None:
    """The parent's macros, params and conf now reach the child's tasks, and the operator's conf does not."""
    for key in ("user_defined_macros", "user_defined_filters"):
        names = _keys(site, site.parent_argument(key)) - _keys(site, site.child_argument(key))
        for use in uses_in_jinja(migration, code.work, names):
            migration.lose(f"a template uses a name that the parent's `{key}` now defines", use)
    if not any(path[0] == "params" for path, _ in code.reads):
        return
    config = migration.project.workspace.airflow_config
    overrides = not config.is_off("core", "dag_run_conf_overrides_params")
    conf = _keys(site, [(node, None) for node in [keyword(site.call, "conf")] if node]) if overrides else set()
    theirs = _keys(site, site.parent_argument("params")) | _params_in(site, default_args.of_parent(site).values)
    own = _keys(site, site.child_argument("params")) | _params_in(site, default_args.of_child(site).values)
    for task in real(migration.tasks(site)):
        changes = {
            "the operator's `conf` no longer overrides the params that a task reads": conf,
            "a task now also sees the parent's params": theirs - {HOLE} - own - _keys(site, task.given("params")),
            "the conf of the parent's run now overrides a param that a task reads": conf_keys(site)
            if overrides
            else (),
        }
        for path, where in reads_in(migration.project, site.program.work_of([task])):
            key = HOLE if (*path, HOLE)[1] in _WHOLE_PARAMS else path[1]
            if path[0] == "params" and (what := next((one for one in changes if overlap([key], changes[one])), "")):
                migration.lose(what, where)


def _params_in(site: Site, entries: Mapping[str, tuple[ast.expr, ...]]) -> set[str]:
    return _keys(site, [(node, None) for node in entries.get("params", ())])


def _keys(site: Site, mappings: Iterable[Bound]) -> set[str]:
    found = [site.program.mappings.entries(mapping) for mapping, _ in mappings]
    return {key for entries in found for key in (*entries.values, *[HOLE] * bool(entries.unreadable))}
