"""Why a sensor would misbehave if each poke ran in a new process, on a new object."""

from __future__ import annotations

from dagfix.catalog.ancestry import Ancestry
from dagfix.catalog.facts import ALWAYS_DEFERS, EXECUTE_WORKS, POKE_MODE_ONLY, PRE_EXECUTE_WORKS, UNKNOWN

_REASONS = {
    POKE_MODE_ONLY: "{} is marked @poke_mode_only",
    ALWAYS_DEFERS: "{} always waits in the triggerer, where it holds no worker slot",
    EXECUTE_WORKS: "{} has its own execute(), which would run again at every poke",
    PRE_EXECUTE_WORKS: "{} has its own pre_execute(), which would run again at every poke",
}
# What Airflow's own sensors hold open between pokes. A subscription gets no message that was sent before it.
_HELD_OPEN = {"RedisPubSubSensor": "pubsub"}


def reschedule_blocker(sensor: Ancestry) -> str | None:
    for facts in sensor.additions:
        traits = facts.traits | {ALWAYS_DEFERS} if facts.name.endswith("Async") else facts.traits
        for trait, reason in _REASONS.items():
            if trait in traits:
                return reason.format(facts.name)
    if not sensor.complete:
        return f"a base class of {sensor.facts.name} could not be read"
    if not sensor.readable:
        return f"{sensor.facts.name} is changed by a decorator or by code that could not be followed"
    return _state_between_pokes(sensor)


def _state_between_pokes(sensor: Ancestry) -> str | None:
    found = sensor.method("poke")
    if found is None or found[0] not in sensor.additions:
        return None
    owner, poke = found
    methods = [method for _, method in sensor.reachable([found])]
    uses = {name for method in methods for name in method.uses}
    writes = {name for method in methods for name in method.writes}
    writes |= {_HELD_OPEN[facts.name] for facts in sensor.additions if facts.name in _HELD_OPEN}
    if kept := sorted((writes & uses) - poke.resets - {UNKNOWN}):
        return f"{owner.name}.poke() keeps state in self.{kept[0]}, which is lost at each reschedule"
    if shared := sorted(name for method in methods for name in method.shared_writes):
        return f"{owner.name}.poke() keeps state in {shared[0]}, which is lost at each reschedule"
    if UNKNOWN in uses:
        return f"{owner.name}.poke() hands the sensor to code that may keep state on it"
    pushes = {key for method in methods for key in method.pushes}
    pulls = {key for method in methods for key in method.pulls}
    if pushes and pulls and (pushes & pulls or UNKNOWN in pushes | pulls):
        return f"{owner.name}.poke() pulls an XCom that it pushes, and XComs are cleared at each reschedule"
    return None
