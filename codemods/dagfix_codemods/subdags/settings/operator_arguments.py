"""What becomes of each setting of the operator: it moves to the gate or the tasks, goes with it, or is lost."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from dagfix.analysis.airflow.task import DEFAULT_RULE, trigger_rules
from dagfix.analysis.flow.mappings import Entries
from dagfix.analysis.flow.strings import HOLE
from dagfix.analysis.flow.values import UNKNOWN
from dagfix.analysis.python.tree import is_inside, keyword, last_name, module_of, scope_of
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.build import Expression
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings import default_args

_CARRIED_OVER = frozenset(
    {"task_id", "subdag", "dag", "default_args", "trigger_rule", "depends_on_past", "retries", "retry_delay"}
    | {"propagate_skipped_state", "conf", "task_group"}
)
_OF_THE_WAITING_TASK = frozenset(
    {"executor", "executor_config", "queue", "pool_slots", "priority_weight", "weight_rule", "resources"}
    | {"mode", "poke_interval", "exponential_backoff", "max_wait", "run_as_user", "owner", "start_date", "params"}
    | {"retry_exponential_backoff", "max_retry_delay", "email_on_retry", "email_on_failure", "do_xcom_push"}
    | {"provide_context", "ignore_first_depends_on_past"}
)
_OF_ITS_PAGE = frozenset({"doc", "doc_md", "doc_rst", "doc_json", "doc_yaml", "task_display_name"})
# What default_args may give the operator that matters for the child as a whole.
_OF_THE_WHOLE = frozenset(
    {"timeout", "execution_timeout", "sla", "email", "soft_fail", "wait_for_downstream", "outlets", "end_date"}
    | {"task_concurrency", "max_active_tis_per_dag", "pre_execute", "post_execute"}
)


@dataclass(frozen=True)
class Settings:
    """Each as code for the operator's place."""

    trigger_rule: Expression | None
    depends_on_past: Expression | None
    retries: Expression | None
    retry_delay: Expression | None
    propagation: str
    """`ALL_LEAVES` or `ANY_LEAF`."""


def settings_of(migration: Migration, site: Site) -> Settings:
    if site.keywords.unreadable:
        migration.lose("the operator's ** arguments cannot be read, and are dropped", site.keywords.unreadable)
    entries = default_args.of_operator(site) | site.keywords
    _report_losses(migration, site, entries)
    if (
        "start_date" in entries.values
        and not _parent_has_start(site)
        and "start_date" not in default_args.of_child(site).certain
    ):
        migration.lose("the operator's `start_date` is lost, and the parent has none", site.call)
    rules = trigger_rules(migration.project, [(value, site.frame) for value in entries.values.get("trigger_rule", ())])
    retries = _code(migration, site, entries, "retries") if _needs_attempts(migration, site, entries) else None
    has_own_delay = _child_has_too(site, entries, "retry_delay")
    return Settings(
        None if rules == {DEFAULT_RULE} else _code(migration, site, entries, "trigger_rule"),
        _code(migration, site, entries, "depends_on_past"),
        retries,
        _code(migration, site, entries, "retry_delay") if retries and not has_own_delay else None,
        _propagation(migration, site),
    )


def _parent_has_start(site: Site) -> bool:
    given = (site.program.mappings.keywords(dag) for dag in site.parents)
    return all("start_date" in one.values for one in given) or not default_args.of_parent(site).lacks("start_date")


def _is_set(site: Site, entries: Entries, key: str) -> bool:
    return any(not site.program.is_unset(value, site.frame) for value in entries.values.get(key, ()))


def _child_has_too(site: Site, entries: Entries, key: str) -> bool:
    def written(values: tuple[ast.expr, ...]) -> set[str]:
        return {ast.dump(found) for value in values for found, _ in site.program.values(value)}

    if key not in site.keywords.values and default_args.is_shared(site) and not keyword(site.call, "default_args"):
        return True
    own = default_args.of_child(site)
    return key in own.certain and written(entries.values.get(key, ())) <= written(own.values[key])


def _report_losses(migration: Migration, site: Site, entries: Entries) -> None:
    for key, values in entries.values.items():
        is_explicit = key in site.keywords.values
        if key in _CARRIED_OVER or not _is_set(site, entries, key):
            continue
        if key in _OF_THE_WAITING_TASK:
            if is_explicit:
                migration.note("Settings that only placed the waiting task, such as its queue, go with it.")
        elif key == "pool":
            is_default = all(site.program.literals(value, site.frame) <= {None, "default_pool"} for value in values)
            if not is_default and not _child_has_too(site, entries, key):
                migration.lose("the operator's `pool` no longer limits how many SubDAGs run at once", values[0])
        elif key in _OF_ITS_PAGE:
            if is_explicit:
                migration.note(f"The operator's {key} is dropped: a group has no page of its own.")
        elif key == "end_date" and _tasks_inherit_end(migration, site, values):
            migration.alter([key])
        elif is_explicit or key in _OF_THE_WHOLE or key.endswith("_callback"):
            if _child_has_too(site, entries, key):
                migration.note(f"`{key}` now applies to each task only, and not again to the SubDAG as a whole.")
            elif (
                key != "email" or "email_on_failure" not in entries.values or _is_set(site, entries, "email_on_failure")
            ):
                migration.lose(f"the operator's `{key}` is lost", values[0])


def _tasks_inherit_end(migration: Migration, site: Site, values: tuple[ast.expr, ...]) -> bool:
    """The operator had it from the parent's default_args, and now every task has."""
    is_parents = values == default_args.of_parent(site).values.get("end_date")
    has_own = any(task.given("end_date") for task in migration.tasks(site))
    return is_parents and not has_own and default_args.of_child(site).lacks("end_date")


def _needs_attempts(migration: Migration, site: Site, entries: Entries) -> bool:
    if not _is_set(site, entries, "retries"):
        return False
    own = default_args.of_child(site)
    counts = {count for value in own.values.get("retries", ()) for count in site.program.literals(value)}
    has_own = _child_has_too(site, entries, "retries") or ("retries" in own.certain and not counts & {None, 0})
    if "retries" not in site.keywords.values and has_own:
        migration.note("The tasks keep their own retries; the operator's second round of them is gone.")
        return False
    migration.note("The operator's retries are added to those of each task.")
    migration.alter(["retries", "retry_delay"])
    return True


def _code(migration: Migration, site: Site, entries: Entries, key: str) -> Expression | None:
    if not _is_set(site, entries, key):
        return None
    if written := keyword(site.call, key):
        return migration.editor.keep(written)
    literals = {found for value in entries.values[key] for found in site.program.literals(value, site.frame)}
    is_known = key in entries.certain and len(literals) == 1 and UNKNOWN not in literals
    if key in entries.certain and (key == "retries" or not is_known) and (holder := _holder(migration, site, key)):
        return build.subscript(holder, build.literal(key))
    if is_known:
        return build.literal(literals.pop())
    migration.lose(f"the operator's `{key}` cannot be read here, and is lost", entries.values[key][0])
    return None


def _holder(migration: Migration, site: Site, key: str) -> Expression | None:
    """The dict from which the operator took the key."""
    own = [given.value for given in site.call.keywords if given.arg in (None, "default_args")]
    for node in sorted(own, key=lambda node: node is keyword(site.call, "default_args")):
        if key in site.program.mappings.entries(node).values:
            return migration.editor.keep(node) if last_name(node) else None
    is_plain = not any(task.place.groups for task in site.occurrences)
    if site.parent and is_plain and not is_inside(site.parent, site.given):
        return build.attribute(migration.editor.keep(site.parent), "default_args")
    for dag in site.parents if is_plain and len(site.parents) == 1 else ():
        given = keyword(dag, "default_args") if isinstance(dag, ast.Call) else None
        if isinstance(given, ast.Name) and scope_of(given) is module_of(site.call).scope:
            return migration.editor.keep(given)
    return None


def _propagation(migration: Migration, site: Site) -> str:
    given = site.keywords.values.get("propagate_skipped_state", ())
    values = [found for value in given for found, _ in site.program.values(value, site.frame)]
    options = {
        "" if isinstance(value, ast.Constant) and not value.value else last_name(value) or HOLE for value in values
    }
    if len(options) > 1 or not options <= {"", "ALL_LEAVES", "ANY_LEAF"}:
        migration.lose("the operator's `propagate_skipped_state` cannot be read, and is lost", given[0])
        return ""
    return next(iter(options), "")
