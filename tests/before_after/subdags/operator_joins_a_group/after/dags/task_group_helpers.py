"""Make a TaskGroup start and end the way a single task does."""

from airflow.operators.empty import EmptyOperator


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
