"""Whether a sensor gets the mode, and which timeout: two decisions, tied together only by `execution_timeout`."""

import ast
import math
from dataclasses import dataclass

from dagfix.analysis.airflow.api import builds_dag
from dagfix.analysis.airflow.dags import Dags, Owners
from dagfix.analysis.flow.durations import HOUR, MINUTE, WEEK, seconds
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.provenance import NONE
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import argument, function_around, module_of
from dagfix.catalog import ClassProfile
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.sensors.lengths import in_words
from dagfix_codemods.sensors.settings import Settings
from dagfix_codemods.sensors.sites import Sensor
from dagfix_codemods.sensors.state import KEEPS_STATE, KEEPS_XCOM, refuse_if_stateful

_IN_TRIGGERER = "triggerer"
# A phrase of the catalog's finding, and the reason under which it is counted.
_CLASS_REASONS = {
    "@poke_mode_only": "its class allows only poke mode",
    "execute()": "its class does work in execute(), which would run again at every poke",
    "XCom": KEEPS_XCOM,
    "keeps state": KEEPS_STATE,
}


@dataclass
class Plan:
    reschedule: bool = False
    timeout: int | None = None
    replaces: str = ""
    """The bound that the timeout takes over, in words."""
    obstacle: Obstacle | None = None
    holds_slot: bool = False
    """The obstacle is to the mode, not to the timeout."""


def plan_for(project: Project, sensor: Sensor) -> Plan:
    plan = Plan()
    profile = sensor.profile
    if profile is None:
        if not sensor.settings.values.keys() & {"mode", "deferrable"}:
            cure = "pass --airflow with an environment in which its library is installed"
            return Plan(
                obstacle=Obstacle.at(sensor.node, "its class is not known to be a sensor", cure), holds_slot=True
            )
        return plan
    settings = Settings(project, sensor, profile)
    try:
        if _can_reschedule(project, sensor, profile, settings):
            plan.timeout, plan.replaces = _bound_to_keep(project, settings)
            plan.reschedule = True
    except Blocked as blocked:
        plan.obstacle, plan.holds_slot = blocked.obstacle, True
    try:
        plan.timeout = plan.timeout or _new_timeout(project, sensor, profile, settings)
    except Blocked as blocked:
        plan.obstacle = plan.obstacle or blocked.obstacle
    return plan


def _can_reschedule(project: Project, sensor: Sensor, profile: ClassProfile, settings: Settings) -> bool:
    """False where there is nothing to do. Raises Blocked where it holds a slot and has to go on holding it."""
    blocker = profile.reschedule_blocker or ""
    if _IN_TRIGGERER in blocker or settings.is_always("deferrable") or settings.is_decided("mode"):
        return False
    if blocker:
        reasons = (reason for phrase, reason in _CLASS_REASONS.items() if phrase in blocker)
        raise Blocked.at(sensor.definition or sensor.node, next(reasons, "its class cannot be read in full"), blocker)
    settings.require_missing("mode")
    if settings.may_be_true("deferrable"):
        raise settings.blocked("deferrable", "it may be deferrable", "set the mode where it is not")
    intervals = settings.numbers("poke_interval", MINUTE)
    if intervals is None:
        raise settings.blocked(
            "poke_interval", "its poke_interval cannot be read", "if it is a minute or more, set the mode"
        )
    if min(intervals) < MINUTE:
        cure = "raise poke_interval to 60 or more, or make it deferrable"
        raise settings.blocked("poke_interval", "it pokes more often than once a minute", cure)
    for hook in ("pre_execute", "on_execute_callback"):
        if settings.may_be_true(hook):
            raise settings.blocked(
                hook, f"its {hook} would run again at every poke", "set the mode if that is harmless"
            )
    refuse_if_stateful(project, sensor)
    return True


def _bound_to_keep(project: Project, settings: Settings) -> tuple[int | None, str]:
    """The timeout that has to come with the mode, since `execution_timeout` will cover only one poke."""
    limits, retries = settings.numbers("execution_timeout", math.inf), settings.numbers("retries", 0)
    if limits and min(limits) >= WEEK and not settings.may_be_set("timeout"):
        return None, ""
    # Before 2.2 a timeout is retried too, so it bounds one try.
    is_per_try = project.target is not None and not project.at_least((2, 2))
    if settings.may_be_set("timeout"):
        written = settings.numbers("timeout", WEEK)
        if limits == {math.inf}:
            return None, ""
        if limits and written and (max(written) < min(limits) or (max(written) == min(limits) and retries == {0})):
            return None, ""
        cure = "set timeout to the longest wait that is meant, and then the mode"
        raise settings.blocked("execution_timeout", "execution_timeout, not its timeout, may end the wait", cure)
    if settings.may_be_true("soft_fail") or settings.may_be_true("never_fail"):
        cure = "decide whether it should fail or skip, then set timeout and the mode"
        raise settings.blocked("execution_timeout", "it fails at execution_timeout, but would skip at a timeout", cure)
    retries = {0} if is_per_try else retries
    if not limits or not retries or len(limits) > 1 or len(retries) > 1:
        cure = "set timeout to execution_timeout times the number of tries, and then the mode"
        raise settings.blocked("execution_timeout", "the bound that execution_timeout and retries set is unclear", cure)
    settings.require_missing("timeout")
    limit, tries = min(limits), int(min(retries)) + 1
    each = f" ({tries} tries of {in_words(limit)})" if tries > 1 else ""
    return math.ceil(limit * tries), f"execution_timeout{each}"


def _new_timeout(project: Project, sensor: Sensor, profile: ClassProfile, settings: Settings) -> int | None:
    """None where the wait is bounded already, or a long one is meant."""
    if settings.is_decided("timeout") or settings.may_be_true("soft_fail") or settings.may_be_true("never_fail"):
        return None
    limit = float(project.settings.sensor_timeout)
    if settings.may_be_true("execution_timeout"):
        limits = settings.numbers("execution_timeout", 0)
        if not settings.is_always("mode", "reschedule") or not limits or max(limits) > limit:
            return None
    dags = _dags_joined(project, sensor)
    intervals = project.fact(Dags).intervals(dags)
    limit = max([limit, *filter(None, intervals)])
    if any(interval and interval >= WEEK for interval in intervals):
        return None
    if profile.waits_for_clock and _clock_wait(project, sensor, profile, settings) >= limit:
        return None
    if min(settings.numbers("execution_delta", 0) or {0}) < 0:
        return None  # it waits for a later run
    if max(settings.numbers("poke_interval", MINUTE) or {0}) * 2 > limit:
        return None
    settings.require_missing("timeout")
    if None in intervals or dags.unknown or dags.may_be_none:
        where = dags.found[intervals.index(None)] if None in intervals else dags.unknown or sensor.node
        raise Blocked.at(where, "the schedule of its DAG cannot be read", "set a timeout of at least one interval")
    return math.ceil(limit)


def _dags_joined(project: Project, sensor: Sensor) -> Owners:
    """A sensor that is built outside any DAG joins one of its file, by `add_task` or `>>`."""
    if sensor.dags != Owners(may_be_none=True) or function_around(sensor.node):
        return sensor.dags
    found = tuple(call for call in module_of(sensor.node).nodes(ast.Call) if builds_dag(project.names, call.func))
    return Owners(found, may_be_none=not found)


def _clock_wait(project: Project, sensor: Sensor, profile: ClassProfile, settings: Settings) -> float:
    """The longest that it can take. A subclass of the project may work out any time."""
    if sensor.definition is None and profile.name.startswith("TimeDeltaSensor"):
        return max(settings.numbers("delta", math.inf) or {math.inf})
    if sensor.definition is not None or not profile.name.startswith("TimeSensor"):
        return math.inf
    latest = 0.0
    for written in sensor.settings.values.get("target_time", (NONE,)):
        for time in project.fact(Mappings).values(written):
            is_plain = isinstance(time, ast.Call) and project.names.qualified(time.func) == "datetime.time"
            hour = argument(time, 0, "hour") if is_plain and isinstance(time, ast.Call) else None
            latest = max([latest, *((hour and seconds(project, hour)) or [math.inf])])
    # To the end of that hour, on a day on which the clocks go back.
    return (latest + 2) * HOUR
