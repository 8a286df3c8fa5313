"""Which gate and join a group needs in order to start and end as the operator did. Often that is none."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from dagfix.analysis.python.tree import keyword, module_of
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.operators import operator_calls
from dagfix_codemods.subdags.find.tasks import DEFAULT_RULE, Task, trigger_rules
from dagfix_codemods.subdags.find.wiring import Wirings
from dagfix_codemods.subdags.ids.strings import ANY
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings.default_args import of_child, of_operator
from dagfix_codemods.subdags.settings.operator_arguments import Settings
from dagfix_codemods.subdags.write.helper_module import GATE, JOIN

# A task with one of these ends as its upstream tasks did, if those all skipped or all failed.
_FOLLOW_THE_GATE = frozenset({DEFAULT_RULE, "one_success", "none_failed_min_one_success", "none_failed_or_skipped"})
_STOP_AT_FAILURE = _FOLLOW_THE_GATE | {"none_failed"}
# With these, code can wire a task without naming it.
_OF_THE_WHOLE_DAG = frozenset({"leaves", "roots", "tasks", "task_dict", "get_task", "set_dependency"})


@dataclass(frozen=True)
class Wrapper:
    """A call of one of the helper's functions."""

    name: str
    arguments: tuple[str, ...] = ()

    def around(self, group: str) -> str:
        return f"{self.name}({', '.join([group, *self.arguments])})"


class Surroundings:
    """What comes before and after one operator."""

    def __init__(self, site: Site, others: list[Task]) -> None:
        wirings = site.reader.project.fact(Wirings)
        own = [wiring for task in site.occurrences for wiring in wirings.with_groups(task)]
        is_open = any(wiring.escapes for wiring in own) or _is_wired_wholesale(site)
        self.has_before = is_open or any(wiring.upstream for wiring in own)
        self.has_after = is_open or any(wiring.downstream for wiring in own)
        self.before = [found for task in site.occurrences for found in wirings.neighbours(task, others, upstream=True)]
        self.after = [found for task in site.occurrences for found in wirings.neighbours(task, others)]
        self.later = [found for task in site.occurrences for found in wirings.descendants(task, others)]
        if is_open:
            self.before = self.after = self.later = others
        known = {node for task in others for wiring in wirings.with_groups(task) for node in wiring.carriers}
        is_unknown = any(end not in known for wiring in own for end in wiring.downstream)
        inherited = trigger_rules(
            site.reader, [(one, None) for one in of_operator(site).values.get("trigger_rule", ())]
        )
        self.next_rules = _rules(self.after) | inherited | ({ANY} if is_unknown else set())
        self.later_rules = _rules(self.later) | self.next_rules


def _rules(tasks: Iterable[Task]) -> set[str]:
    return {rule for task in tasks for rule in ({ANY} if _changed_later(task) else task.rules)}


def _changed_later(task: Task) -> set[str]:
    """What sets its rule other than an argument."""
    wiring = task.reader.project.fact(Wirings).of((task.call, task.frame))
    found = {task.kind, *(node.attr for node in wiring.attributes)}
    return found & {"trigger_rule", "setup", "teardown", "as_setup", "as_teardown"}


def _is_wired_wholesale(site: Site) -> bool:
    for module in {module_of(node) for node in (site.call, *site.parents)}:
        for node in module.nodes(ast.Attribute):
            if node.attr in _OF_THE_WHOLE_DAG and any(dag in site.parents for dag, _ in site.reader.values(node.value)):
                if node.attr in ("leaves", "roots"):
                    return True
                reason = "the parent's tasks are looked up through the DAG object"
                raise Blocked.at(node, reason, "wire them by their variables")
    return False


def wrappers(migration: Migration, site: Site, settings: Settings, around: Surroundings) -> list[Wrapper]:
    """Innermost first."""
    tasks = migration.tasks(site)
    rules = _inner_rules(migration, site) - {DEFAULT_RULE}
    may_be_empty = all(task.place.is_optional for task in tasks)
    propagation = _propagation(migration, site, settings, around, may_be_empty)
    may_skip = bool(rules) or not tasks or not all(task.is_empty for task in tasks)
    has_join = site in migration.needs_join or bool(settings.depends_on_past)
    has_join |= around.has_after and not propagation and (may_skip or around.next_rules != {DEFAULT_RULE})
    has_join |= may_skip and _parent_passes_skips_on(site)
    waits = around.has_after and not propagation and not around.later_rules <= _STOP_AT_FAILURE
    has_join |= waits and (may_skip or len(tasks) > 1)
    rule = settings.trigger_rule if around.has_before else ""
    has_gate = has_join or site in migration.needs_gate or bool(rule) or (around.has_before and bool(rules))
    has_gate |= may_be_empty and (around.has_after or any(task.is_branch for task in around.before))

    found = []
    if settings.retries:
        found.append(Wrapper("add_retries", _keywords(retries=settings.retries, retry_delay=settings.retry_delay)))
    if (has_join or around.has_after) and _must_contain_skips(migration, tasks, rules):
        found.append(Wrapper("contain_short_circuits"))
    if has_gate:
        given = _keywords(trigger_rule=rule, depends_on_past=settings.depends_on_past)
        found.append(Wrapper("as_one_task" if has_join else "add_gate", given))
        _check_gate(migration, site, settings, rules, may_be_empty)
    if around.has_before and not rules <= _FOLLOW_THE_GATE:
        found.append(Wrapper("guard_trigger_rules"))
        _check_stand_ins(migration, site, rules)
    if propagation and has_join:
        migration.lose("the operator's `propagate_skipped_state` is lost, since the group needs a join of its own")
    elif propagation:
        found.append(Wrapper("join_leaves" if propagation == "ALL_LEAVES" else "watch_leaves"))
    if waits and has_join and (len(tasks) > 1 or any(task.place.repeats or not task.profile for task in tasks)):
        found.append(Wrapper("wait_for_all"))
    if "one_done" in around.next_rules:
        migration.lose("a `one_done` task behind the SubDAG no longer runs when it fails, as the join does not run")
    for dag in site.parents if found or rules else ():
        if site.reader.mappings.keywords(dag).values.keys() & {"fail_stop", "fail_fast"}:
            raise Blocked.at(dag, "the parent stops at the first failure, and so allows no other trigger rule")
    return found


def _parent_passes_skips_on(site: Site) -> bool:
    """The parent is itself a SubDAG, whose operator would see a skipped leaf of this one."""
    reader = site.reader
    calls = [call for call in operator_calls(reader.project) if keyword(call, "propagate_skipped_state")]
    children = filter(None, (keyword(call, "subdag") for call in calls))
    return any(dag in site.parents for child in children for dag, _ in reader.values(child))


def _keywords(**given: str) -> tuple[str, ...]:
    return tuple(f"{name}={code}" for name, code in given.items() if code)


def _inner_rules(migration: Migration, site: Site) -> set[str]:
    tasks = migration.tasks(site)
    inherited = trigger_rules(site.reader, [(value, None) for value in of_child(site).values.get("trigger_rule", ())])
    rules = _rules(tasks) | inherited
    for task in tasks:
        if _changed_later(task) - {"trigger_rule"}:
            migration.lose("what follows the SubDAG no longer waits for its teardown tasks", task.call)
        if task.kind.startswith("LatestOnly"):
            migration.lose("a LatestOnlyOperator never skipped in a SubDAG, and does in a group", task.call)
    return rules


def _propagation(migration: Migration, site: Site, settings: Settings, around: Surroundings, may_be_empty: bool) -> str:
    if not settings.propagation or not around.has_after:
        return ""
    tasks, wirings = migration.tasks(site), migration.project.fact(Wirings)
    for task in tasks:
        if task.is_short_circuit and not wirings.of((task.call, task.frame)).downstream:
            migration.lose("a short circuit that is a leaf now counts as a skipped one when it stops", task.call)
    is_all = settings.propagation == "ALL_LEAVES"
    is_plain = around.next_rules == {DEFAULT_RULE} and not may_be_empty
    if is_plain and (around.later_rules <= _STOP_AT_FAILURE if is_all else around.later_rules == {DEFAULT_RULE}):
        if not is_all:
            migration.require((2, 3), site.call, "propagating any skipped leaf")
        return settings.propagation
    migration.lose("the operator's `propagate_skipped_state` is lost, since what follows has trigger rules of its own")
    return ""


def _must_contain_skips(migration: Migration, tasks: list[Task], rules: set[str]) -> bool:
    wirings, reader = migration.project.fact(Wirings), migration.reader
    circuits = [task for task in tasks if task.is_short_circuit]
    for task in circuits:
        given = {one for bound in task.given("ignore_downstream_trigger_rules") for one in reader.literals(*bound)}
        later = wirings.descendants(task, tasks)
        behind = _rules(later) if ANY not in rules else rules
        # It skipped these even if that other task failed.
        direct = wirings.neighbours(task, tasks)
        others = [other for other in tasks if other is not task and other not in later]
        others = [other for other in others if task not in wirings.descendants(other, tasks)]
        is_joined = any(wirings.neighbours(one, others, upstream=True) for one in later if one not in direct)
        if migration.version < (2, 3):
            migration.lose("a short circuit now also skips what follows the SubDAG", task.call)
        elif given != {False} and behind - {DEFAULT_RULE}:
            migration.lose("a short circuit no longer skips the tasks behind it that have a trigger rule", task.call)
        elif given != {False} and is_joined:
            migration.lose("a short circuit no longer hides the failure of a task beside it", task.call)
        migration.alter(["ignore_downstream_trigger_rules"])
    for task in tasks:
        if task.is_branch and not any(wiring.downstream or wiring.escapes for wiring in wirings.with_groups(task)):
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
        migration.lose("`depends_on_past` now also holds a run back after a failure that the SubDAG absorbed")


def _check_stand_ins(migration: Migration, site: Site, rules: set[str]) -> None:
    tasks, wirings = migration.tasks(site), migration.project.fact(Wirings)
    if "always" in rules or "dummy" in rules:
        migration.lose("a task with the trigger rule `always` now waits for the group's gate")
    for branch in (task for task in tasks if task.is_branch):
        if not (rules if ANY in rules else _rules(wirings.neighbours(branch, tasks))) <= _STOP_AT_FAILURE:
            migration.lose("a task with its own trigger rule directly behind a branch may be skipped", branch.call)
