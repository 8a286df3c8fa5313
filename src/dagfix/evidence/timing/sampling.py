"""Takes timed samples in rounds, so that a slow spell of the machine falls on all files and both sides alike."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from statistics import median

from dagfix.errors import DagfixError
from dagfix.evidence.results import Estimate
from dagfix.evidence.sandbox.lanes import usable_cores
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.process import Message
from dagfix.evidence.sandbox.scratch import Side
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.evidence.timing import stats

# A whole run may cost 4 times a start of Airflow and one parse of each file. The rest is for the last step's overrun.
_PLAIN_PARSES = 3.5
_LEAST_ROUNDS, USUAL_ROUNDS, _ROUNDS_IF_UNCLEAR = 2, 3, 7
_FILES_PER_FLOOR_SAMPLE = 15
_FLOOR_SAMPLES = 5
_FILES_PER_LANE = 4
_HONEST_SLOWDOWN = 1.1
_REAL_PROCESSOR_SAMPLES = 6


@dataclass
class Samples:
    """Of one version of one file."""

    warm: list[Message] = field(default_factory=list)
    cold: float | None = None

    @property
    def seconds(self) -> list[float]:
        return [sample["seconds"] for sample in self.warm]

    @property
    def cpu(self) -> list[float]:
        return [sample["cpu"] for sample in self.warm]


class Timer:
    def __init__(self, sandbox: Sandbox, plain_parses: float = _PLAIN_PARSES) -> None:
        self._plain_parses = plain_parses
        self._sandbox, self._progress = sandbox, sandbox.progress
        self.floor = Samples()
        self.samples: dict[str, dict[Side, Samples]] = {}
        """Only of files whose every timed parse succeeded."""
        self.fixed_seconds: float | None = None
        """What the real processor spends on each file beyond a warm parse. None if it does not run here."""
        self._expected: dict[str, float] = {}
        self._waited: dict[tuple[Side, str], float] = {}
        """For each file's latest sample. On a busy machine that is far more than its time."""

    def run(self, loads: Mapping[str, Mapping[Side, Load]], rounds: int | None = None) -> None:
        """Samples each file on each of its sides: `rounds` times, or else two or three, as time allows."""
        self.samples = {path: {side: Samples() for side in sides} for path, sides in loads.items()}
        self._expected = {path: max(map(_profiled_seconds, sides.values())) for path, sides in loads.items()}
        self._progress.stage("Timing an empty DAG")
        self._sandbox.sample("after", self._sandbox.empty_dag)  # compiles what it imports
        self.floor.warm += self._floor_samples(_FLOOR_SAMPLES, 1)
        if not self.floor.warm:
            raise DagfixError("Even an empty DAG does not load. Check the project's plugins and cluster policies.")
        if real := self._sandbox.time_real_processor(_REAL_PROCESSOR_SAMPLES):
            self.fixed_seconds = max(stats.estimate(real).seconds - stats.estimate(self.floor.cpu).seconds, 0)
        self._progress.stage("Timing", (rounds or USUAL_ROUNDS) * len(loads))
        took = 0.0
        for number in range(rounds or USUAL_ROUNDS):
            if rounds or number < _LEAST_ROUNDS or took < self.seconds_left:
                started = time.monotonic()
                self._round(list(self.samples), in_any_case=True)
                took = time.monotonic() - started

    def settle(self, unclear: Callable[[], Iterable[str]]) -> None:
        self.run_more("Timing again where the answer is unclear", unclear, _ROUNDS_IF_UNCLEAR)

    def run_more(self, title: str, wanted: Callable[[], Iterable[str]], rounds: int) -> None:
        """Further rounds over the files that are `wanted`, while there is time."""
        for _ in range(rounds):
            paths = list(wanted())
            if not paths or self.seconds_left <= 0:
                return
            self._progress.stage(title, len(paths))
            self._round(paths)

    def run_cold(
        self, dag_ids: Mapping[str, str], differs: Callable[[str], bool], in_any_case: Collection[str] = ()
    ) -> None:
        """As a worker parses each file for a task of its DAG. One that is the same on both sides is parsed once."""

        def sample(side: Side, path: str) -> None:
            found = self._sandbox.sample(side, path, for_dag=dag_ids[path])
            for its_side, samples in self.samples[path].items():
                if found and (its_side == side or not differs(path)):
                    samples.cold = found["seconds"]

        if in_any_case or (dag_ids and self.seconds_left > 0):
            self._progress.stage("Timing as a worker parses", len(dag_ids))
            others = [path for path in dag_ids if path not in in_any_case]
            for batch in chain(self._batches(list(in_any_case), in_any_case=True), self._batches(others)):
                for side in ("before", "after"):
                    wanted = [p for p in batch if (its := self.samples[p].get(side)) and its.cold is None]
                    self._together(sample, side, wanted)

    def changes(self) -> dict[str, tuple[Estimate, float]]:
        """For each file: after minus before, and the time before. A side on which it is not parsed takes no time."""
        every = [self.floor, *(samples for sides in self.samples.values() for samples in sides.values())]
        noise = stats.Noise.of(samples.seconds for samples in every)
        found = {}
        for path, sides in self.samples.items():
            nothing = [0.0] * len(next(iter(sides.values())).warm)
            old, new = (sides[side].seconds if side in sides else nothing for side in ("before", "after"))
            found[path] = stats.paired_change(old, new, noise), stats.estimate(old).seconds
        return found

    @property
    def seconds_left(self) -> float:
        plain = self._sandbox.start_seconds + sum(self._waited.values())
        return self._plain_parses * plain - self._sandbox.busy_seconds

    @cached_property
    def lanes(self) -> int:
        """As many as can parse at once without slowing each other, as cores that share a cache or a unit do."""
        lanes = min(usable_cores(), len(self.samples) // _FILES_PER_LANE)
        limit = median(self.floor.seconds) * _HONEST_SLOWDOWN
        while lanes > 1:
            together = [sample["seconds"] for sample in self._floor_samples(_FILES_PER_LANE * lanes, lanes)]
            if together and median(together) <= limit:
                return lanes
            lanes //= 2
        return 1

    def _round(self, paths: list[str], in_any_case: bool = False) -> None:
        def sample(side: Side, path: str) -> None:
            started = time.monotonic()
            found = self._sandbox.sample(side, path)
            self._waited[side, path] = time.monotonic() - started
            if found:
                self.samples[path][side].warm.append(found)
            else:
                failed.add(path)

        # A batch waits for its slowest file, so files that are alike go together.
        paths.sort(key=lambda path: -self._expected[path])
        since_floor = 0
        for batch in self._batches(paths, in_any_case):
            failed: set[str] = set()
            done = len(next(iter(self.samples[batch[0]].values())).warm)
            sides: tuple[Side, Side] = ("before", "after") if done % 2 else ("after", "before")
            for side in sides:
                self._together(sample, side, [path for path in batch if side in self.samples[path]])
            for path in failed:
                del self.samples[path]
            count, since_floor = divmod(since_floor + len(batch), _FILES_PER_FLOOR_SAMPLE)
            self.floor.warm += self._floor_samples(count, self.lanes)

    def _batches(self, paths: list[str], in_any_case: bool = False) -> Iterator[list[str]]:
        """Those for which there is time."""
        size = 1 if self.lanes == 1 else self.lanes * _FILES_PER_LANE
        for start in range(0, len(paths), size):
            batch = paths[start : start + size]
            expected = sum(self._waited.get((side, path), 0) for path in batch for side in self.samples[path])
            if not in_any_case and expected / self.lanes > self.seconds_left:
                continue
            yield batch
            for _ in batch:
                self._progress.advance()

    def _together(self, sample: Callable[[Side, str], None], side: Side, paths: list[str]) -> None:
        for _ in self._sandbox.lanes.map(lambda path: sample(side, path), paths, self.lanes):
            pass

    def _floor_samples(self, count: int, lanes: int) -> list[Message]:
        sandbox = self._sandbox
        found = sandbox.lanes.map(lambda _: sandbox.sample("after", sandbox.empty_dag), range(count), lanes)
        return [sample for _, sample in found if sample]


def _profiled_seconds(load: Load) -> float:
    return float(load.answer["profile"]["seconds"])
