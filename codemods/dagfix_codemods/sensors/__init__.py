"""Lets sensors give their worker slot back between pokes, and give up before a week has passed.

## What it does

Adds `mode="reschedule"` and a `timeout` to sensors: Airflow's, the providers', your own subclasses and
`@task.sensor`, wherever they are built. Each argument is added only where it is missing and safe. One that the call,
the class, any `default_args`, a cluster policy or the project's Airflow configuration sets stays as it is.

The timeout is 24 hours or the longest gap in the DAG's schedule, whichever is longer. `sensor-timeout` under
`[tool.dagfix]` replaces the 24 hours. Where the project points to a longer wait, the timeout is that wait and 24 hours
more, in whole days; from a week up there is none. These point to a longer wait:

- an `sla` in its DAG, or the pauses between its retries;
- a date that is moved forward, as in `macros.ds_add(ds, 4)`, or a poke that waits for time to pass;
- the schedule, waits and limits of a DAG that it waits for, if that DAG is in the project.

In reschedule mode `execution_timeout` covers only one poke. Where it bounded the wait, the timeout takes over that
bound: `execution_timeout` for each try, and the `retry_delay` between them.

## Why

By default a sensor sleeps in a worker slot between pokes, for up to seven days. A few dozen late files can fill a
pool. This frees slots; it does not make a file parse faster.

## What it leaves

Each reschedule parses the file and renders the templates again, in a new process. So a sensor keeps its mode if:

- it is deferrable, also by `[operators] default_deferrable`, and so holds no slot;
- it pokes more often than once a minute, since each reschedule is a trip through the scheduler;
- its poke or callable remembers something on `self`, in a global, an argument or a cache;
- it pulls its own XCom, or may push one in a poke that is not its last;
- an argument, a template or a macro reads the clock or chance, or takes a first reading of a file to compare with;
- it counts from `ti.start_date`, on Airflow 3;
- it has its own `execute()`, a `pre_execute`, an `on_execute_callback` or `@task.run_if`, which would run at each poke;
- its class is `@poke_mode_only`, or does not pass `mode` on;
- `execution_timeout` ends the wait and a timeout cannot do the same.

It gets no timeout with `soft_fail`, under a longer `dagrun_timeout`, in a DAG that runs weekly or less often, and when
it waits for a later run of another DAG, or for the clock for a time that is long or unknown.

It gets neither if a `**` argument or the `default_args` in force cannot be read, or if they differ between the DAGs
that share a helper. `SubDagOperator` is left to `subdags`.

## Safety

A sensor that used to succeed on its third day now fails after the first. Each change states the old and the new
limit. The new timeout also overrides a `[sensors] default_timeout` that is set outside the project.

From Airflow 2.2, a sensor that times out is not retried, and in reschedule mode its timeout counts from its first
try. One that ran into `execution_timeout` was retried, and mailed about that.

The mode needs a decision if:

- its slot may be a lock: other tasks share its pool, or `max_active_tis_per_dag` or `max_active_tasks=1` limits it;
- a value that it is given, or caches, comes from a database, a service or a call that dagfix does not know;
- it writes a file that it also looks for, since the next poke may run on another worker;
- the pauses between its retries can use up its timeout;
- it relies on being retried at `execution_timeout`: it has an `on_retry_callback`, or reads its `try_number`;
- it has `exponential_backoff`, which does not grow in reschedule mode before Airflow 2.10;
- a cluster policy looks at the mode.
"""

from collections.abc import Iterator
from functools import reduce

from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Change, Skip
from dagfix.rewrite.engine.codemod import Blocked, skip_at
from dagfix.rewrite.engine.intended import TaskArgument
from dagfix_codemods.sensors.lengths import Timeout, as_factors, in_words
from dagfix_codemods.sensors.mode import can_reschedule, doubts_about_mode
from dagfix_codemods.sensors.poke import Poke
from dagfix_codemods.sensors.retries import bound_to_keep
from dagfix_codemods.sensors.settings import Settings
from dagfix_codemods.sensors.sites import Sensor, sensors_in
from dagfix_codemods.sensors.timeout import new_timeout

_HOLDS_SLOT = "holds a worker slot while it waits"


def find(project: Project) -> Iterator[Change | Skip]:
    for subject, sensor in sensors_in(project):
        if sensor.profile:
            yield from _find_for(subject, sensor, Settings(sensor, sensor.profile))
        elif not sensor.settings.values.keys() & {"mode", "deferrable"}:
            cure = "pass --airflow with an environment in which its library is installed"
            obstacle = Obstacle.at(sensor.node, "its class is not known to be a sensor", cure)
            yield skip_at(sensor.node, subject, f"{sensor.name} {_HOLDS_SLOT}", obstacle)


def _find_for(subject: str, sensor: Sensor, settings: Settings) -> Iterator[Change | Skip]:
    """What is safe comes first. The next round finds the sensor again, with what is still missing."""
    reschedule, bound, doubt, timeout = False, None, None, None
    poke, skips = Poke(sensor), []
    try:
        if can_reschedule(poke, settings):
            bound, doubt = bound_to_keep(sensor.project, settings), next(doubts_about_mode(poke, settings), None)
            reschedule = True
    except Blocked as blocked:
        skips.append(skip_at(sensor.node, subject, f"{sensor.name} {_HOLDS_SLOT}", blocked.obstacle))
    try:
        timeout = None if bound else new_timeout(poke, settings)
    except Blocked as blocked:
        skips.append(skip_at(sensor.node, subject, f"{sensor.name} has no timeout", blocked.obstacle))
    if reschedule and not doubt:
        yield _change(subject, sensor, settings, True, bound or timeout)
    elif timeout:
        yield _change(subject, sensor, settings, False, timeout)
    elif reschedule:
        yield _change(f"{subject} mode", sensor, settings, True, bound, doubt)
    else:
        yield from skips[:1]


def _change(
    subject: str,
    sensor: Sensor,
    settings: Settings,
    reschedule: bool,
    timeout: Timeout | None,
    caveat: str | None = None,
) -> Change:
    editor = Editor(sensor.project)
    intends = []
    if reschedule:
        editor.add_keyword(sensor.node, "mode", build.literal("reschedule"))
        intends.append(TaskArgument("mode", "BaseSensorOperator", repr("reschedule")))
    if timeout:
        factors = map(build.literal, as_factors(timeout.seconds))
        editor.add_keyword(sensor.node, "timeout", reduce(lambda left, right: build.binary(left, "*", right), factors))
        intends.append(TaskArgument("timeout", "BaseSensorOperator"))
    wanted = ['mode="reschedule"'] * reschedule + ["a timeout"] * bool(timeout)
    return editor.change(
        sensor.node,
        subject,
        f"Give {sensor.name} {' and '.join(wanted)}",
        gain="holds no worker slot between pokes" if reschedule else "fails in time to be noticed",
        effect=_effect(sensor.project, settings, timeout),
        caveat=caveat,
        intends=tuple(intends),
        slots_freed=sensor.count if reschedule else 0,
    )


def _effect(project: Project, settings: Settings, timeout: Timeout | None) -> str:
    if timeout is None:
        retried = ", but now counts from its first try" if settings.may_be_true("retries") else ""
        return f"A sensor is queued again for each poke; its time limit stays as it was{retried}"
    if timeout.replaces:
        return f"A sensor gives up after {in_words(timeout.seconds)} by timeout, as it did by {timeout.replaces}"
    has_site_default = project.target is None or project.at_least((2, 3))
    old = "7 days (or the site's [sensors] default_timeout)" if has_site_default else "7 days"
    return f"A sensor gives up after {in_words(timeout.seconds)}, not {old}"
