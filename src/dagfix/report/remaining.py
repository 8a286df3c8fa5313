"""What still takes time, largest first, each with its line and a next step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.console import Console

from dagfix.report.text import say
from dagfix.words import counted, duration

if TYPE_CHECKING:
    from dagfix.evidence.results import Cost, Parse, Site

_SHOWN = 5
_LEAST_SECONDS = 0.02
_REPEATED = 3


@dataclass
class Sink:
    """Something that takes time, summed over the files."""

    kind: str
    label: str
    site: Site | None
    """For an import, the one that costs most."""
    seconds: float
    files: int
    is_elsewhere_too: bool
    calls: int
    lookups: int
    builds_tasks: bool

    @property
    def next_step(self) -> str:
        if self.kind == "airflow":
            return ""
        if self.kind == "import":
            return (
                "Import it in the functions that use it. If the parse needs it, have the DAG processor load it once: "
                "see `dagfix explain preload`."
            )
        if self.lookups:
            return (
                f"It makes {counted(self.lookups, 'look-up')} in a pass. Read the value in a task or a template, or "
                "else once for each parse."
            )
        if self.builds_tasks:
            return "Airflow builds DAGs or tasks here. Fewer would take less, such as one mapped task for many alike."
        if self.calls >= _REPEATED * self.files:
            return (
                f"It runs {self.calls:,} times in a pass. If it gives the same result again, keep that, as "
                "functools.cache does; or move it into a task."
            )
        return "Move this work into a task, or do it ahead of time and read the result from a file."


def time_sinks(parses: Iterable[tuple[str, Parse]]) -> list[Sink]:
    """Largest first. An import counts once, wherever it stands."""
    groups: dict[tuple[object, ...], list[tuple[str, Cost]]] = {}
    for path, parse in parses:
        for cost in parse.costs:
            groups.setdefault((cost.kind, cost.label, cost.kind == "line" and cost.site), []).append((path, cost))
    return sorted(map(_sink, groups.values()), key=lambda sink: -sink.seconds)


def worth_a_look(parses: Iterable[tuple[str, Parse]]) -> list[Sink]:
    """The project's own costliest lines."""
    return [sink for sink in time_sinks(parses) if sink.site and sink.seconds >= _LEAST_SECONDS][:_SHOWN]


def print_sinks(console: Console, title: str, sinks: Sequence[Sink]) -> None:
    if sinks:
        say(console)
        say(console, title, "bold")
    for above, sink in zip([None, *sinks], sinks, strict=False):
        files = f", for {counted(sink.files, 'file')}" if sink.files > 1 else ""
        say(console, sink.label, lead=f"  {duration(sink.seconds):>7}  ")
        say(console, f"{sink.site}{' and elsewhere' * sink.is_elsewhere_too}{files}", "cyan", lead=" " * 11)
        step = "Likewise." if above and above.next_step == sink.next_step else sink.next_step
        say(console, step, "dim", lead=" " * 11, prose=True)


def _sink(group: list[tuple[str, Cost]]) -> Sink:
    costs = [cost for _, cost in group]
    by_site: dict[Site | None, float] = {}
    for cost in costs:
        by_site[cost.site] = by_site.get(cost.site, 0) + cost.seconds
    return Sink(
        costs[0].kind,
        f"import {costs[0].label}" if costs[0].kind == "import" else costs[0].label,
        max(by_site, key=by_site.__getitem__),
        sum(by_site.values()),
        len({path for path, _ in group}),
        len(by_site) > 1,
        sum(cost.calls for cost in costs),
        sum(cost.lookups for cost in costs),
        all(cost.builds_tasks for cost in costs),
    )
