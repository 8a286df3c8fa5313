"""Lets sensors give their worker slot back between pokes, and give up before a week has passed.

## What it does

Adds `mode="reschedule"` and a `timeout` to sensors: Airflow's, the providers', your own subclasses and
`@task.sensor`, wherever they are built. Each argument is added only where it is missing and safe. One that the call,
the class or any `default_args` sets is a decision, and stays.

The timeout is 24 hours or the longest gap in the DAG's schedule, whichever is longer. `sensor-timeout` under
`[tool.dagfix]` replaces the 24 hours.

In reschedule mode `execution_timeout` covers only one poke. Where it bounded the wait, the timeout takes over that
bound: `execution_timeout` times the number of tries.

## Why

By default a sensor sleeps in a worker slot between pokes, for up to seven days. A few dozen late files can fill a
pool. This frees slots; it does not make a file parse faster.

## What it leaves

A sensor keeps its mode if:

- it is deferrable, and so holds no slot;
- it pokes more often than once a minute, since each reschedule is a trip through the scheduler;
- its poke or callable remembers something on `self`, in a global, a cache, an argument or its own XCom;
- an argument or attribute comes from the clock or from chance while the file is parsed, and so differs at each poke;
- it has its own `execute()`, a `pre_execute` or an `on_execute_callback`, which would run at each poke;
- its class is `@poke_mode_only`, or does not pass `mode` on;
- `execution_timeout` ends the wait and a timeout cannot do the same.

It gets no timeout where a long wait is meant: with `soft_fail`, in a DAG that runs weekly or less often, and when it
waits for a later run of another DAG, or for the clock for a time that is long or unknown.

It gets neither if a `**` argument or the `default_args` in force cannot be read, or if they differ between the DAGs
that share a helper. `SubDagOperator` is left to `subdags`.

## Safety

A sensor that used to succeed on its third day now fails after the first. Each change states the old and the new
limit. The new timeout also overrides `[sensors] default_timeout`, which your site may have set lower.

From Airflow 2.2, a sensor that times out is not retried. One that ran into `execution_timeout` was, so its
`on_retry_callback` is no longer called while it waits.
"""

from collections.abc import Iterator

from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import module_of
from dagfix.rewrite.edit.quotes import preferred_quote, string_literal
from dagfix.rewrite.engine.change import Change, Skip
from dagfix.rewrite.engine.codemod import Blocked, change_at, skip_at
from dagfix.rewrite.engine.intended import TaskArgument
from dagfix_codemods.sensors.decide import Plan, plan_for
from dagfix_codemods.sensors.lengths import as_code, in_words
from dagfix_codemods.sensors.sites import Sensor, sensors_in


def find(project: Project) -> Iterator[Change | Skip]:
    for subject, sensor in sensors_in(project):
        plan = plan_for(project, sensor)
        try:
            if plan.reschedule or plan.timeout:
                yield _change(project, subject, sensor, plan)
            elif plan.obstacle:
                raise Blocked(plan.obstacle)
        except Blocked as blocked:
            problem = "holds a worker slot while it waits" if plan.holds_slot else "has no timeout"
            yield skip_at(sensor.node, subject, f"{sensor.name} {problem}", blocked.obstacle)


def _change(project: Project, subject: str, sensor: Sensor, plan: Plan) -> Change:
    from dagfix.rewrite.edit.syntax import add_keywords

    added = {}
    if plan.reschedule:
        added["mode"] = string_literal("reschedule", module_of(sensor.node).fact(preferred_quote))
    if plan.timeout:
        added["timeout"] = as_code(plan.timeout)
    wanted = ['mode="reschedule"'] * plan.reschedule + ["a timeout"] * bool(plan.timeout)
    return change_at(
        sensor.node,
        subject,
        f"Give {sensor.name} {' and '.join(wanted)}",
        edits=(add_keywords(sensor.node, list(added.items())),),
        gain="holds no worker slot between pokes" if plan.reschedule else "fails in time to be noticed",
        effect=_effect(project, plan),
        intends=tuple(TaskArgument(name, of_class="BaseSensorOperator") for name in added),
        slots_freed=sensor.tasks if plan.reschedule else 0,
    )


def _effect(project: Project, plan: Plan) -> str:
    if plan.timeout is None:
        return "A sensor is queued again for each poke; its time limit stays as it was"
    if plan.replaces:
        return f"A sensor gives up after {in_words(plan.timeout)} by timeout, as it did by {plan.replaces}"
    has_site_default = project.target is None or project.at_least((2, 3))
    old = "7 days (or the site's [sensors] default_timeout)" if has_site_default else "7 days"
    return f"A sensor gives up after {in_words(plan.timeout)}, not {old}"
