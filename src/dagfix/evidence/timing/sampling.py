"""Takes timed samples in rounds, so that a slow spell of the machine falls on all files and both sides alike."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dagfix.errors import DagfixError
from dagfix.evidence.options import Progress
from dagfix.evidence.results import Cost, Parse, Site
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.scratch import Side
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.evidence.timing import stats

_LEAST_ROUNDS = 3
_ROUNDS_IF_UNCLEAR = 7
_LEAST_SECONDS_IF_UNCLEAR = 15
_FILES_PER_FLOOR_SAMPLE = 15
_LEAST_FLOOR_SAMPLES = 5
_SLOW_SECONDS_ABOVE_FLOOR = 0.03
_MOST_COSTS = 12


@dataclass
class Samples:
    """Of one version of one file."""

    seconds: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)
    costs: dict[Cost, float] = field(default_factory=dict)
    """Seconds summed over the samples, by a `Cost` of none."""
    cold: float | None = None


class Timer:
    def __init__(self, sandbox: Sandbox, progress: Progress) -> None:
        self._sandbox, self._progress = sandbox, progress
        self.floor = Samples()
        self.elapsed = 0.0
        """How long the user has waited for warm samples. On a busy machine that is far more than their sum."""
        self.samples: dict[str, dict[Side, Samples]] = {}
        """Only of files whose every timed parse succeeded."""

    def run(self, files: Mapping[str, Sequence[Side]], rounds: int | None = None) -> None:
        """Samples each file on each of its sides."""
        rounds = rounds or _LEAST_ROUNDS
        self.samples = {path: {side: Samples() for side in sides} for path, sides in files.items()}
        self._sandbox.sample("after", self._sandbox.empty_dag)  # compiles what it imports
        self._progress.stage("Timing", rounds * len(files))
        for _ in range(rounds):
            self._round(list(self.samples))
        for _ in range(_LEAST_FLOOR_SAMPLES - len(self.floor.seconds)):
            self._sample("after", self._sandbox.empty_dag, self.floor)
        if not self.floor.seconds:
            raise DagfixError("Even an empty DAG does not load. Check the project's plugins and cluster policies.")

    def settle(self, unclear: Callable[[], Iterable[str]]) -> None:
        seconds = max(self.elapsed, _LEAST_SECONDS_IF_UNCLEAR)
        self.run_more("Timing again where the answer is unclear", unclear, _ROUNDS_IF_UNCLEAR, seconds)

    def run_more(self, title: str, wanted: Callable[[], Iterable[str]], rounds: int, seconds: float) -> None:
        """Further rounds over the files that are `wanted`. They stop after `seconds`."""
        deadline = self.elapsed + seconds
        for number in range(rounds):
            paths = list(wanted())
            if not paths or self.elapsed > deadline:
                return
            if number == 0:
                self._progress.stage(title)
            self._round(paths, deadline)

    def run_cold(self, differs: Callable[[str], bool]) -> None:
        """A file that is the same on both sides is parsed once: a worker pre-imports nothing."""
        self._progress.stage("Timing as a worker parses", len(self.samples))
        for path, sides in self.samples.items():
            sample = None
            for side, samples in sides.items():
                if sample is None or differs(path):
                    sample = self._sandbox.sample(side, path, for_dag="")
                samples.cold = sample["seconds"] if sample else None
            self._progress.advance()

    def parse(self, side: Side, path: str, load: Load) -> Parse:
        samples = self.samples.get(path, {}).get(side)
        if samples is None:
            return load.parse()
        warm = stats.duration(samples.seconds)
        is_slow = warm.seconds > stats.estimate(self.floor.seconds).seconds + _SLOW_SECONDS_ABOVE_FLOOR
        return replace(
            load.parse(),
            warm=warm,
            cpu_seconds=stats.estimate(samples.cpu).seconds,
            cold_seconds=samples.cold,
            costs=self._costs(side, samples, load, warm.seconds) if is_slow else (),
        )

    def _round(self, paths: list[str], deadline: float = math.inf) -> None:
        for index, path in enumerate(paths):
            if self.elapsed > deadline:
                return
            if index % _FILES_PER_FLOOR_SAMPLE == 0:
                self._sample("after", self._sandbox.empty_dag, self.floor)
            sides = list(self.samples[path].items())
            in_turn = sides if len(sides[0][1].seconds) % 2 else reversed(sides)
            if not all(self._sample(side, path, samples) for side, samples in in_turn):
                del self.samples[path]
            self._progress.advance()

    def _sample(self, side: Side, path: str, samples: Samples) -> bool:
        started = time.monotonic()
        sample = self._sandbox.sample(side, path)
        self.elapsed += time.monotonic() - started
        if sample:
            samples.seconds.append(sample["seconds"])
            samples.cpu.append(sample["cpu"])
            for kind, label, place, seconds in sample["costs"]:
                cost = Cost(kind, label, 0, Site.of(place))
                samples.costs[cost] = samples.costs.get(cost, 0) + seconds
        return sample is not None

    def _costs(self, side: Side, samples: Samples, load: Load, seconds: float) -> tuple[Cost, ...]:
        scale = seconds / sum(samples.seconds)
        costs = []
        for cost, spent in sorted(samples.costs.items(), key=lambda item: -item[1])[:_MOST_COSTS]:
            if spent * scale >= seconds / 50:
                label = self._sandbox.code_at(side, cost.site) if cost.site and cost.kind == "line" else cost.label
                costs.append(replace(cost, label=load.veil.hide(label)[:120], seconds=spent * scale))
        return tuple(costs)
