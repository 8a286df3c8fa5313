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


def join_leaves(group):
    """Skip what follows only if every leaf is skipped."""
    group.leaves >> _empty(group, "group_done", "none_failed_min_one_success")
    return group


def watch_leaves(group):
    """Fail the run if a leaf fails after another has already skipped what follows."""
    name = f"{group.label}_failed"
    group.leaves >> _empty(group.parent_group, name, "none_failed")
    return group
