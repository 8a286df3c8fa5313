"""Whether a sensor can be rescheduled."""

from collections.abc import Iterator
from itertools import chain

from dagfix.analysis.airflow.api import CONDITIONS, decorator_name
from dagfix.analysis.airflow.policies import Policies
from dagfix.analysis.flow.durations import MINUTE
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.sensors.fresh_values import doubtful_values, values_worked_out_anew
from dagfix_codemods.sensors.lengths import in_words
from dagfix_codemods.sensors.poke import Poke
from dagfix_codemods.sensors.retries import longest_pauses, timeout_is_retried
from dagfix_codemods.sensors.settings import Settings
from dagfix_codemods.sensors.sites import Sensor
from dagfix_codemods.sensors.slots import slot_as_a_lock
from dagfix_codemods.sensors.state import KEEPS_STATE, doubtful_state, lost_state
from dagfix_codemods.sensors.xcoms import KEEPS_XCOM, lost_xcoms

_IN_TRIGGERER = "triggerer"
# A phrase of the catalog's finding, and the reason under which it is counted.
_CLASS_REASONS = {
    "@poke_mode_only": "its class allows only poke mode",
    "execute()": "its class does work in execute(), which would run again at every poke",
    "XCom": KEEPS_XCOM,
    "keeps state": KEEPS_STATE,
}


def can_reschedule(poke: Poke, settings: Settings) -> bool:
    """False where there is nothing to do. Raises Blocked where it holds a slot and has to go on holding it."""
    sensor = poke.sensor
    blocker = (sensor.profile and sensor.profile.reschedule_blocker) or ""
    if _IN_TRIGGERER in blocker or settings.is_always("deferrable") or settings.is_decided("mode"):
        return False
    if blocker:
        reasons = (reason for phrase, reason in _CLASS_REASONS.items() if phrase in blocker)
        raise Blocked.at(sensor.definition or sensor.node, next(reasons, "its class cannot be read in full"), blocker)
    if settings.policy_writes("mode"):
        raise settings.blocked("mode", "a cluster policy may set its mode", "set the mode there")
    settings.require_missing("mode")
    if settings.may_be_true("deferrable"):
        raise settings.blocked("deferrable", "it may be deferrable", "set the mode where it is not")
    intervals = settings.numbers("poke_interval")
    if intervals is None:
        cure = "if it is a minute or more, set the mode"
        raise settings.blocked("poke_interval", "its poke_interval cannot be read", cure)
    if min(intervals) < MINUTE:
        cure = "raise poke_interval to 60 or more, or make it deferrable"
        raise settings.blocked("poke_interval", "it pokes more often than once a minute", cure)
    _refuse_hooks(sensor, settings)
    if obstacle := next(chain(lost_state(poke), lost_xcoms(poke), values_worked_out_anew(poke)), None):
        raise Blocked(obstacle)
    return True


def doubts_about_mode(poke: Poke, settings: Settings) -> Iterator[str]:
    """What may differ once it is rescheduled, so that a person has to decide."""
    project, sensor = poke.project, poke.sensor
    yield from doubtful_state(poke)
    yield from doubtful_values(poke)
    yield from slot_as_a_lock(sensor, settings)
    if settings.may_be_true("exponential_backoff") and not project.at_least((2, 10)):
        yield "before Airflow 2.10, exponential_backoff does not grow in reschedule mode, so it would poke more often"
    if not timeout_is_retried(project) and settings.may_be_set("timeout"):
        pauses, timeouts = longest_pauses(project, settings), settings.numbers("timeout")
        if pauses is None or (pauses and (not timeouts or pauses >= min(timeouts))):
            length = f"{in_words(pauses)} of pauses" if pauses and pauses < 1e9 else "the pauses"
            yield f"its timeout would count from the first try, and {length} between tries may use it up"
    if (
        settings.may_be_true("retries")
        and settings.may_be_true("execution_timeout")
        and not timeout_is_retried(project)
    ):
        no_retry = "it would no longer be retried while it waits"
        if not settings.may_be_set("timeout") and poke.mentions("try_number"):
            yield f"{no_retry}, so the try_number that it reads would stay the same"
        if not settings.may_be_set("timeout") and settings.may_be_true("on_retry_callback"):
            yield f"{no_retry}, so its on_retry_callback would not be called"
    if any(project.fact(Policies).reads(name, sensor.tasks[0]) for name in ("mode", "reschedule")):
        yield "a cluster policy looks at the mode, and may treat or judge the task otherwise"


def _refuse_hooks(sensor: Sensor, settings: Settings) -> None:
    cure = "set the mode if that is harmless"
    for hook in ("pre_execute", "on_execute_callback"):
        if settings.may_be_true(hook):
            raise settings.blocked(hook, f"its {hook} would run again at every poke", cure)
    function = sensor.tasks[0].function
    for decorator in function.decorator_list if function else ():
        if decorator_name(sensor.project.names, decorator) in CONDITIONS:
            raise Blocked.at(decorator, "its condition would be tested again at every poke", cure)
