"""Sums up what a load and its timed samples say of one file."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from dagfix.analysis.costs import Line, Work
from dagfix.evidence.profile.collect import loaded_ahead
from dagfix.evidence.profile.parses import work_by_line
from dagfix.evidence.results import Cost, Parse, Site
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.process import Message
from dagfix.evidence.sandbox.scratch import Side
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.evidence.timing import stats
from dagfix.evidence.timing.sampling import Samples, Timer

_SLOW_SECONDS_ABOVE_FLOOR = 0.03
_LEAST_SECONDS = 0.005
_MOST_COSTS = 12


def parse_of(sandbox: Sandbox, side: Side, path: str, load: Load, timer: Timer | None = None) -> Parse:
    """A file that was not timed, such as one that ran out of time, has its costs from its load."""
    samples = timer.samples.get(path, {}).get(side) if timer else None
    if timer is None or samples is None:
        spent = _recording(load).get("costs", [])
        return replace(load.parse(), costs=_costs(sandbox, side, load, spent, _recording(load).get("seconds", 0)))
    warm = stats.duration(samples.seconds)
    scale = warm.seconds / sum(samples.seconds)
    spent = [[*place, seconds * scale] for sample in samples.warm for *place, seconds in sample["costs"]]
    if warm.seconds <= stats.estimate(timer.floor.seconds).seconds + _SLOW_SECONDS_ABOVE_FLOOR:
        spent = [entry for entry in spent if entry[0] != "airflow"]
    return replace(
        load.parse(),
        warm=warm,
        cpu_seconds=stats.estimate(samples.cpu).seconds,
        cold_seconds=_cold_seconds(sandbox, side, load, samples),
        costs=_costs(sandbox, side, load, spent, warm.seconds),
    )


def dags_to_time_cold(sandbox: Sandbox, loads: dict[str, dict[Side, Load]]) -> dict[str, str]:
    """The first DAG of each file that a worker parses otherwise than the processor. The least predictable first."""
    dags = {path: max((_dag_ids(load) for load in sides.values()), key=len) for path, sides in loads.items()}
    wanted = (
        path
        for path, sides in loads.items()
        if len(dags[path]) > 1 or any(_spared_seconds(sandbox, side, load) for side, load in sides.items())
    )
    return {path: next(iter(dags[path]), "") for path in sorted(wanted, key=lambda path: -len(dags[path]))}


def _cold_seconds(sandbox: Sandbox, side: Side, load: Load, samples: Samples) -> float:
    if samples.cold is not None:
        return samples.cold
    warm_load = stats.estimate([sample["load_seconds"] for sample in samples.warm]).seconds
    return warm_load + _spared_seconds(sandbox, side, load)


def _spared_seconds(sandbox: Sandbox, side: Side, load: Load) -> float:
    """For the modules that this file needs, and that the processor has but a worker does not."""
    ahead = loaded_ahead(sandbox.processor(side))
    needed = ahead.needs(*(module for _, modules in _recording(load).get("imports", ()) for module in modules))
    if any(module in needed for module, _, _ in sandbox.processor(side)["plugins_profile"]["modules"]):
        needed -= loaded_ahead(sandbox.worker(side)).module_seconds.keys()
    return ahead.seconds(needed)


def _costs(sandbox: Sandbox, side: Side, load: Load, spent: list[list[Any]], seconds: float) -> tuple[Cost, ...]:
    totals: defaultdict[Cost, float] = defaultdict(float)
    building: defaultdict[Site | None, float] = defaultdict(float)
    for kind, label, place, part in spent:
        totals[Cost(kind, "" if kind == "line" else label, 0, Site.of(place))] += part
        building[Site.of(place)] += part if (kind, label) == ("line", "airflow") else 0
    work = work_by_line(_recording(load)) if _recording(load) else {}
    costs = []
    for cost, part in sorted(totals.items(), key=lambda item: -item[1])[:_MOST_COSTS]:
        if part < seconds / 50 or (part < _LEAST_SECONDS and cost.site):
            continue
        code = sandbox.code_at(side, cost.site) if cost.site else ""
        if cost.kind == "line" and cost.site:
            done = work.get(Line(Path(cost.site.path), cost.site.line), Work())
            builds = building[cost.site] > part / 2 and not done.own_lookups
            calls = 1 if code.startswith("class ") else done.calls  # Python comes to that line several times
            cost = replace(cost, label=code[:120], calls=calls, lookups=done.own_lookups, builds_tasks=builds)
        elif cost.kind == "import" and load.veil.drawn and not code.startswith(("import ", "from ")):
            cost = replace(cost, label=f"by {code[:100]}")  # its name may have been computed from a value
        costs.append(replace(cost, seconds=part))
    return tuple(costs)


def _recording(load: Load) -> Message:
    return load.answer.get("profile") or {}


def _dag_ids(load: Load) -> list[str]:
    return [dag["dag_id"] for dag in load.answer["loaded"]["dags"]]
