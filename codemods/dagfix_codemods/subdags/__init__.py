"""Turns each SubDagOperator, and the code that builds its DAG, into a TaskGroup.

## What it does

The child's `DAG(...)` becomes a `TaskGroup(...)`, and the operator is replaced by that group. A factory and all its
callers, in any file, are one change. Parameters, variables and imports that only the SubDAG needed go.

Other shapes first get a small change that keeps their behaviour, where the migration then follows: a helper that
builds every DAG is written out for the child, and a wrapper of the operator at its callers; a factory that also builds
a DAG of its own is copied; a subclass becomes a function; a `@dag` child, a child on `self` and `dag >> task` get a
plain `DAG(...)`, a local name and `dag=`.

The parent saw a SubDAG as one task. Where a bare group would start or end in another way, the call is wrapped in a
function of `task_group_helpers.py`, a small module that is written into the project and needs only Airflow. The
commonest is `as_one_task`, which adds an empty gate and join, so that a skip inside does not skip what follows.

`default_args`, params, retries, trigger rules and `depends_on_past` carry over. So do `xcom_pull`, branch targets,
`ExternalTaskSensor` and `dag.parent_dag`, in Python, in Jinja strings and in template files.

## Why

A SubDagOperator holds a worker slot for as long as its child runs, and enough of them deadlock a deployment.
Airflow 3 does not have it.

## What it leaves

- A subclass of `SubDagOperator` that adds behaviour, and a child that cannot be traced to one `DAG(...)` call.
- An operator that other code uses as a task (`op.subdag`).
- Everything, on Airflow 1.10, until `--target-version` is given.

## Safety

The tasks move to the parent DAG and get the group's id as a prefix. Their history stays under the old ids, and the
summary lists both. Retries and callbacks that the operator only inherited, from `default_args` that its tasks have
too, no longer have a second round.

What a group cannot keep makes the change a decision that names it: a concurrency cap, a callback or timeout of the
operator alone, a task that reads `dag_run.conf` or its own ids, a task of the parent that looks the operator up, a
reference that cannot be followed.
"""

from collections.abc import Iterable

from dagfix.analysis.project import Project
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.subdags.find.operators import operator_calls


def find_subdags(project: Project) -> Iterable[Change | Skip]:
    if not operator_calls(project):
        return ()
    # Imported here because libcst is slow to load, and most projects have no SubDAG.
    from dagfix_codemods.subdags.outcomes import outcomes

    return outcomes(project)
