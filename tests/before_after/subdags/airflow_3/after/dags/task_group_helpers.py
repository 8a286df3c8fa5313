"""Make a TaskGroup start and end the way a single task does."""

from datetime import timedelta

from airflow.providers.standard.operators.empty import EmptyOperator


def add_retries(group, retries, retry_delay=None):
    """Give each task more attempts, since a group cannot be retried as a whole."""
    if isinstance(retry_delay, (int, float)):
        retry_delay = timedelta(seconds=retry_delay)
    for task in group:
        if retry_delay is not None and not task.retries:
            task.retry_delay = retry_delay
        task.retries = (task.retries or 0) + int(retries or 0)
    return group


def _empty(group, name, trigger_rule, **kwargs):
    """A task that only carries a trigger rule. It calls nobody back."""
    return EmptyOperator(
        task_id=name if group.prefix_group_id else f"{group.label}_{name}",
        trigger_rule=trigger_rule,
        dag=group.dag,
        task_group=group,
        default_args={
            "depends_on_past": False,
            "wait_for_downstream": False,
            "on_execute_callback": None,
            "on_success_callback": None,
            "outlets": None,
            "sla": None,
        },
        **kwargs,
    )


def contain_short_circuits(group):
    """Make a short circuit skip only the tasks of its own group."""
    for task in list(group):
        if hasattr(task, "ignore_downstream_trigger_rules"):
            task.ignore_downstream_trigger_rules = False
            if not task.downstream_task_ids:
                # It skips whatever comes directly behind it, and that would be the join.
                name = task.task_id.rpartition(".")[2]
                task >> _empty(task.task_group, f"{name}_passed", "all_success")
    return group


def add_gate(group, trigger_rule="all_success", **kwargs):
    """Put one task in front, whose rule alone decides whether the group starts."""
    roots = group.roots
    for task in roots:
        if task.trigger_rule != "all_success":
            task.trigger_rule = "all_success"
    _empty(group, "group_begin", trigger_rule, **kwargs) >> roots
    return group


def as_one_task(group, trigger_rule="all_success", depends_on_past=False):
    """Add a gate and a join, so that a skip inside does not skip what follows."""
    leaves = group.leaves
    # The join is directly behind the gate, so the gate can wait for the last run's.
    add_gate(group, trigger_rule, wait_for_downstream=depends_on_past)
    # The gate's edge tells "every leaf skipped" from "the group never started".
    [*group.roots, *leaves] >> _empty(group, "group_done", "none_failed_min_one_success")
    return group


def guard_trigger_rules(group):
    """Keep all_done tasks and their like from running if the group never starts."""
    (gate,) = group.roots
    for task in list(group):
        rule = task.trigger_rule
        if task is gate or rule in ("all_success", "one_success", "none_failed_min_one_success"):
            continue
        if rule == "none_failed":
            task.trigger_rule = "none_failed_min_one_success"
        else:
            # The rule moves to a stand-in, so that the task can wait for the gate too.
            name = task.task_id.rpartition(".")[2]
            stand_in = _empty(task.task_group, f"{name}_ready", rule)
            for upstream in task.upstream_list:
                upstream.downstream_task_ids.remove(task.task_id)
                task.upstream_task_ids.remove(upstream.task_id)
                upstream >> stand_in
            task.trigger_rule = "all_success"
            stand_in >> task
        if task.task_id not in gate.downstream_task_ids:
            gate >> task
    return group


def wait_for_all(group):
    """Pass a failure on only when all tasks have ended, so no clean-up starts early."""
    tasks, (join,) = list(group), group.leaves
    if all(len(task.downstream_task_ids - {join.task_id}) < 2 for task in tasks):
        return group  # one chain: nothing is still at work when a task fails
    # This one always skips, but only at the end; until then one_success cannot fail.
    late = _empty(group, "group_waited", "one_failed")
    tasks >> _empty(group, "group_ended", "all_done") >> late
    [join, late] >> _empty(group, "group_result", "one_success")
    return group
