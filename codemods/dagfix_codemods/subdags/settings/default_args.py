"""`default_args`. A child had only its own, but a group's are laid over the parent's."""

from __future__ import annotations

import ast
from dataclasses import replace

from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.flow.mappings import Entries, either
from dagfix.analysis.python.tree import function_around, module_of, scope_of, string_value
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.build import Expression
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.program import real
from dagfix_codemods.subdags.migration import Migration

# BaseOperator reads most of these from the configuration, so its signature does not show them.
_STOCK_DEFAULTS = {
    "owner": "airflow",
    "retries": 0,
    "retry_delay": 300,
    "priority_weight": 1,
    "weight_rule": "downstream",
    "trigger_rule": "all_success",
    "pool_slots": 1,
    "email_on_failure": True,
    "email_on_retry": True,
    "ignore_first_depends_on_past": True,
    "execution_timeout": None,
}
# The parent bounds its tasks' dates and merges its params whatever a group says.
_NOT_RESET = frozenset({"start_date", "end_date", "params", "provide_context", "dag", "task_id"})
# People put these into default_args, where they do nothing: they are a DAG's arguments.
_OF_A_DAG = frozenset({"catchup", "catchup_by_default", "schedule_interval", "max_active_runs", "dagrun_timeout"})


def of_parent(site: Site) -> Entries:
    """What a task takes from the parent DAG and the groups around the operator."""
    return _as_copied(site, site.program.dags.default_args(site.call, site.keywords.without(["default_args"])))


def of_operator(site: Site) -> Entries:
    return of_parent(site) | site.program.mappings.nested(site.keywords, "default_args")


def of_child(site: Site) -> Entries:
    values = site.child_argument("default_args")
    return either(site.program.mappings.entries(value) for value, _ in values) if values else Entries()


def is_shared(site: Site) -> bool:
    """Whether the child was given the very `default_args` of its parent."""
    program, values = site.program, {value for value, _ in site.child_argument("default_args")}
    if not values or any(task.place.groups for task in site.occurrences):
        return False
    if all(isinstance(value, ast.Attribute) and value.attr == "default_args" for value in values):
        owners = {dag for one in values for dag, _ in program.values(getattr(one, "value", one), site.child_frame)}
        if site.parent and owners == {dag for dag, _ in program.values(site.parent, site.frame)}:
            return True
        return owners == set(site.parents)
    is_given = all("default_args" in program.mappings.keywords(dag).certain for dag in site.parents)
    return is_given and values == {value for value, _ in site.parent_argument("default_args")}


def _as_copied(site: Site, entries: Entries) -> Entries:
    """A DAG copies the dict, so what a factory or a later line puts into that does not reach it."""

    def is_late(value: ast.expr) -> bool:
        function = function_around(value)
        made = ast.walk(function) if function else ()
        is_in_factory = any(site.program.is_dag(node) or site.program.tasks.is_group(node) for node in made)
        return (
            all(
                value.lineno > (dag.end_lineno or 0)
                if scope_of(value) is scope_of(dag)
                else is_in_factory and module_of(dag).scope is scope_of(dag)
                for dag in site.parents
            )
            and ".default_args" not in module_of(value).lines[value.lineno - 1]
        )

    if len(site.parents) != 1 or any(task.place.groups for task in site.occurrences):
        return entries
    early = {key: tuple(value for value in values if not is_late(value)) for key, values in entries.values.items()}
    kept = {key: values for key, values in early.items() if values}
    return replace(entries, values=kept, certain=entries.certain & kept.keys())


def resets(migration: Migration) -> dict[str, Expression]:
    """The default for each key that the parent has and the child does not."""
    found: dict[str, Expression | None] = {}
    for site in migration.sites:
        parents, own = of_parent(site), of_child(site)
        for value in own.values.get("start_date", ()):
            if string_value(value):
                migration.lose("a start_date given as text is not parsed for a group", value)
        if is_shared(site):
            continue
        if parents.unreadable:
            migration.lose("the parent's default_args cannot be read, and now reach the tasks", parents.unreadable)
        for key, values in parents.values.items():
            if key not in own.certain | _NOT_RESET and not found.get(key):
                found[key] = _default(migration, site, key, values)
    return {key: code for key, code in found.items() if code}


def _default(migration: Migration, site: Site, key: str, values: tuple[ast.expr, ...]) -> Expression | None:
    """None if nothing has to be, or can be, set back."""
    if key == "queue":
        # No worker would listen on a guessed one.
        conf = migration.editor.need(migration.child.dag, "airflow.configuration", "conf")
        return build.call(build.attribute(conf, "get"), build.literal("operators"), build.literal("default_queue"))
    defaults = {repr(_STOCK_DEFAULTS[key])} if key in _STOCK_DEFAULTS else _declared_defaults(migration, site, key)
    if len(defaults) > 1 or None in defaults:
        migration.lose(f"the parent's default_args now give `{key}` to the tasks", values[0])
        return None
    default = next(iter(defaults), None)
    given = {repr(literal) for value in values for literal in migration.program.literals(value)}
    if default is None or given == {default}:
        return None
    if key in _STOCK_DEFAULTS:
        migration.note("Keys that only the parent's default_args have are set back to Airflow's stock defaults.")
    return build.literal(ast.literal_eval(default))


def _declared_defaults(migration: Migration, site: Site, key: str) -> set[str | None]:
    """Of each class that takes the key; None where that is not known."""
    base = migration.project.catalog.find("airflow.models.baseoperator.BaseOperator")
    if base and key in base.parameters:
        return {base.parameters[key]}
    found: set[str | None] = set()
    for task in real(migration.tasks(site)):
        if task.given(key):
            continue
        if task.function:
            # TaskFlow fills the function's own parameters from default_args too.
            is_taken = key in [named.arg for named in parameters(task.function)]
            found |= {None} if is_taken or task.name != "task" else set()
        elif task.profile is None or not task.profile.complete:
            found |= set() if key in _OF_A_DAG else {None}
        elif key in task.profile.parameters:
            found.add(task.profile.parameters[key])
    return found
