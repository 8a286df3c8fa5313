"""Make a TaskGroup start and end the way a single task does."""

from datetime import timedelta

from airflow.operators.empty import EmptyOperator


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
