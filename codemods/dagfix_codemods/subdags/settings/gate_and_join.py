"""Which gate and join a group needs in order to start and end as the operator did. Often that is none."""

from __future__ import annotations

import ast
from typing import NamedTuple

from dagfix.analysis.airflow.task import DEFAULT_RULE, trigger_rules
from dagfix.analysis.flow.mappings import Entries
from dagfix.analysis.flow.strings import HOLE
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import keyword
from dagfix.rewrite.edit.build import Expression
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.operators import operator_calls
from dagfix_codemods.subdags.find.program import Program, real
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings.default_args import of_child, of_operator
from dagfix_codemods.subdags.settings.operator_arguments import Settings
from dagfix_codemods.subdags.write.helper_module import GATE, JOIN

# A task with one of these ends as its upstream tasks did, if those all skipped or all failed.
_FOLLOW_THE_GATE = frozenset({DEFAULT_RULE, "one_success", "none_failed_min_one_success", "none_failed_or_skipped"})
_STOP_AT_FAILURE = _FOLLOW_THE_GATE | {"none_failed"}
# A task with one of these may start while some of its upstream tasks are still at work.
_START_EARLY = frozenset({"one_success", "one_failed", "one_done"})


class Wrapper(NamedTuple):
    """A call of one of the helper's functions."""

    name: str
    arguments: tuple[tuple[str, Expression], ...] = ()


class Surroundings:
    """What comes before and after one operator."""

    def __init__(self, site: Site) -> None:
        program, outer = site.program, site.parent_dag
        own = [wiring for task in site.occurrences for wiring in program.wirings.with_groups(task)]
        is_open = any(wiring.escapes for wiring in own) or bool(outer.uses_of_all_tasks)
        self.has_before = is_open or any(wiring.upstream for wiring in own)
        self.has_after = is_open or any(wiring.downstream for wiring in own)
        self.before = self.after = outer.tasks
        if not is_open:
            self.before = [found for task in site.occurrences for found in outer.edges.upstream(task)]
            self.after = [found for task in site.occurrences for found in outer.edges.downstream(task)]
        is_unknown = any(end not in outer.holders for wiring in own for end in wiring.downstream)
        inherited = _inherited_rules(site, of_operator(site)) | ({HOLE} if is_unknown else set())
        self.next_rules = (outer.rules if is_open else program.rules_of(self.after)) | inherited
        self.later_rules = self.next_rules.union(*(outer.later_rules[task] for task in site.occurrences))


def _inherited_rules(site: Site, entries: Entries) -> set[str]:
    return set(trigger_rules(site.program.project, [(one, None) for one in entries.values.get("trigger_rule", ())]))


def wrappers(migration: Migration, site: Site, settings: Settings, around: Surroundings) -> list[Wrapper]:
    """Innermost first."""
    tasks = migration.tasks(site)
    rules = _inner_rules(migration, site) - {DEFAULT_RULE}
    may_be_empty = all(task.place.is_optional for task in tasks)
    propagation = _propagation(migration, site, settings, around, may_be_empty)
    may_skip = bool(rules) or not tasks or not all(task.is_empty for task in real(tasks))
    has_join = site in migration.needs_join or bool(settings.depends_on_past)
    has_join |= around.has_after and not propagation and (may_skip or around.next_rules != {DEFAULT_RULE})
    has_join |= may_skip and _parent_passes_skips_on(site)
    waits = around.has_after and not propagation and not around.later_rules <= _STOP_AT_FAILURE
    has_join |= waits and (may_skip or len(tasks) > 1)
    rule = settings.trigger_rule if around.has_before else None
    has_gate = has_join or site in migration.needs_gate or bool(rule) or (around.has_before and bool(rules))
    has_gate |= may_be_empty and (around.has_after or any(task.is_branch for task in around.before))

    found = []
    if settings.retries:
        found.append(Wrapper("add_retries", _keywords(retries=settings.retries, retry_delay=settings.retry_delay)))
    if (has_join or around.has_after) and _must_contain_skips(migration, site, rules):
        found.append(Wrapper("contain_short_circuits"))
    if has_gate:
        given = _keywords(trigger_rule=rule, depends_on_past=settings.depends_on_past)
        found.append(Wrapper("as_one_task" if has_join else "add_gate", given))
        _check_gate(migration, site, settings, rules, may_be_empty)
    if around.has_before and not rules <= _FOLLOW_THE_GATE:
        found.append(Wrapper("guard_trigger_rules"))
        _check_stand_ins(migration, site, rules)
    if propagation and has_join:
        migration.lose(
            "the operator's `propagate_skipped_state` is lost, since the group needs a join of its own", site.call
        )
    elif propagation:
        found.append(Wrapper("join_leaves" if propagation == "ALL_LEAVES" else "watch_leaves"))
    if waits and has_join and (len(tasks) > 1 or any(task.place.repeats or not task.profile for task in tasks)):
        found.append(Wrapper("wait_for_all"))
    _check_ends(migration, site, around)
    for flag, _ in site.parent_argument("fail_stop", "fail_fast") if found or rules else ():
        reason = "the parent stops at the first failure, and so allows no other trigger rule"
        raise Blocked.at(flag, reason, "remove that setting, or migrate by hand")
    return found


def _check_ends(migration: Migration, site: Site, around: Surroundings) -> None:
    program, edges = migration.program, migration.edges(site)
    for task in (task for task in around.after if "one_done" in task.rules):
        migration.lose("a `one_done` task behind the SubDAG no longer runs when it fails", task.call)
    for task in migration.tasks(site) if around.has_after else ():
        earlier = edges.upstream(task) if task.rules & _START_EARLY else []
        is_several = len(earlier) + any(one.place.repeats for one in earlier) > 1
        is_unawaited = is_several and any(program.rules_of(edges.downstream(one)) <= _START_EARLY for one in earlier)
        # Behind a branch, only one of them runs.
        if is_unawaited and not any(one.is_branch for one in edges.ancestors(task)):
            migration.lose("what follows the SubDAG may now start while a task before this one is at work", task.call)


def _parent_passes_skips_on(site: Site) -> bool:
    """The parent is itself a SubDAG, whose operator would see a skipped leaf of this one."""
    return not site.program.project.fact(_children_that_pass_skips_on).isdisjoint(site.parents)


def _children_that_pass_skips_on(project: Project) -> set[ast.AST]:
    calls = [call for call in operator_calls(project) if keyword(call, "propagate_skipped_state")]
    children = filter(None, (keyword(call, "subdag") for call in calls))
    return {dag for child in children for dag, _ in project.fact(Program).values(child)}


def _keywords(**given: Expression | None) -> tuple[tuple[str, Expression], ...]:
    return tuple((name, value) for name, value in given.items() if value)


def _inner_rules(migration: Migration, site: Site) -> set[str]:
    for task in migration.tasks(site):
        if migration.program.sets_rule_later(task) - {"trigger_rule"}:
            migration.lose("what follows the SubDAG no longer waits for its teardown tasks", task.call)
        if task.is_a("LatestOnlyOperator"):
            migration.lose("a LatestOnlyOperator never skipped in a SubDAG, and does in a group", task.call)
    return migration.program.rules_of(migration.tasks(site)) | _inherited_rules(site, of_child(site))


def _propagation(migration: Migration, site: Site, settings: Settings, around: Surroundings, may_be_empty: bool) -> str:
    if not settings.propagation or not around.has_after:
        return ""
    for task in migration.tasks(site):
        if task.is_short_circuit and not site.program.wirings.of((task.call, task.frame)).downstream:
            migration.lose("a short circuit that is a leaf now counts as a skipped one when it stops", task.call)
    is_all = settings.propagation == "ALL_LEAVES"
    is_plain = around.next_rules == {DEFAULT_RULE} and not may_be_empty
    if is_plain and (around.later_rules <= _STOP_AT_FAILURE if is_all else around.later_rules == {DEFAULT_RULE}):
        if not is_all:
            migration.require((2, 3), site.call, "propagating any skipped leaf")
        return settings.propagation
    migration.lose(
        "the operator's `propagate_skipped_state` is lost, as what follows has trigger rules of its own", site.call
    )
    return ""


def _must_contain_skips(migration: Migration, site: Site, rules: set[str]) -> bool:
    program, tasks, edges = migration.program, migration.tasks(site), migration.edges(site)
    circuits = [task for task in tasks if task.is_short_circuit]
    for task in circuits:
        given = {one for bound in task.given("ignore_downstream_trigger_rules") for one in program.literals(*bound)}
        later = edges.descendants(task)
        behind = program.rules_of(later) if HOLE not in rules else rules
        # It skipped these even if that other task failed.
        related = {task, *later, *edges.ancestors(task)}
        is_joined = any(not related.issuperset(edges.upstream(one)) for one in {*later} - {*edges.downstream(task)})
        if migration.version < (2, 3):
            migration.lose("a short circuit now also skips what follows the SubDAG", task.call)
        elif given != {False} and behind - {DEFAULT_RULE}:
            migration.lose("a short circuit no longer skips the tasks behind it that have a trigger rule", task.call)
        elif given != {False} and is_joined:
            migration.lose("a short circuit no longer hides the failure of a task beside it", task.call)
        migration.alter(["ignore_downstream_trigger_rules"])
    for task in tasks:
        if task.is_branch and not any(
            wiring.downstream or wiring.escapes for wiring in program.wirings.with_groups(task)
        ):
            migration.lose("a branch with no task behind it now skips what follows the SubDAG", task.call)
    return bool(circuits) and migration.version >= (2, 3)


def _check_gate(migration: Migration, site: Site, settings: Settings, rules: set[str], may_be_empty: bool) -> None:
    if may_be_empty:
        migration.require((2, 3), site.call, "a gate for a group that may be empty")
    for task in migration.tasks(site):
        if task.ids & {GATE, JOIN}:
            raise Blocked.at(task.call, "a task has the id that the gate or the join needs", "rename the task")
    if rules:
        migration.alter(["trigger_rule"])
    if settings.depends_on_past and not rules <= _STOP_AT_FAILURE:
        migration.lose(
            "`depends_on_past` now also holds a run back after a failure that the SubDAG absorbed", site.call
        )


def _check_stand_ins(migration: Migration, site: Site, rules: set[str]) -> None:
    tasks, edges = migration.tasks(site), migration.edges(site)
    if rules & {"always", "dummy"}:
        for call in [task.call for task in tasks if task.rules & {"always", "dummy"}] or [site.child.dag]:
            migration.lose("a task with the trigger rule `always` now waits for the group's gate", call)
    for branch in (task for task in tasks if task.is_branch):
        if not (rules if HOLE in rules else site.program.rules_of(edges.downstream(branch))) <= _STOP_AT_FAILURE:
            migration.lose("a task with its own trigger rule directly behind a branch may be skipped", branch.call)
