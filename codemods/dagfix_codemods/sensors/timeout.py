"""Whether a sensor with no timeout gets one, and how long."""

import math

from dagfix.analysis.airflow.dags import Dags
from dagfix.analysis.flow.durations import WEEK
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.sensors.lengths import Timeout
from dagfix_codemods.sensors.long_waits import clock_wait, run_limit, signs_of_waiting
from dagfix_codemods.sensors.poke import Poke
from dagfix_codemods.sensors.settings import Settings


def new_timeout(poke: Poke, settings: Settings) -> Timeout | None:
    """None where the wait is bounded already, a long one is meant, or a timeout would do nothing."""
    project, sensor, dags = poke.project, poke.sensor, poke.sensor.dags
    if settings.is_decided("timeout") or settings.is_set_by_site("timeout") or poke.ignores_timeout:
        return None
    if settings.may_be_true("soft_fail") or settings.may_be_true("never_fail"):
        return None
    grace = limit = float(project.settings.sensor_timeout)
    if settings.may_be_true("execution_timeout"):
        limits = (settings.numbers("execution_timeout") or {WEEK}) - {math.inf}
        if not settings.is_always("mode", "reschedule") or max(limits, default=0) > limit:
            return None
    intervals = project.fact(Dags).intervals(dags)
    if any(interval and interval >= WEEK for interval in intervals):
        return None
    limit = max([limit, *filter(None, intervals)])
    if clock_wait(sensor, settings) >= limit or any(run_limit(project, dag) > limit for dag in dags.found):
        return None
    if max(settings.numbers("poke_interval") or {0}) * 2 > limit:
        return None
    if (expected := max(signs_of_waiting(poke, settings), default=0)) * 2 > limit:
        if expected + grace >= WEEK:
            return None
        limit = max(limit, math.ceil(expected / grace + 1) * grace)
    settings.require_missing("timeout")
    if None in intervals or dags.unknown or dags.may_be_none:
        where = dags.found[intervals.index(None)] if None in intervals else dags.unknown or sensor.node
        raise Blocked.at(where, "the schedule of its DAG cannot be read", "set a timeout of at least one interval")
    return Timeout(math.ceil(limit))
