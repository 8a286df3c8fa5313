"""Times one parse, and samples the stack meanwhile to say where the time went."""

from __future__ import annotations

import collections
import contextlib
import os
import resource
import signal
import time
from types import FrameType

from . import airflow_api, scratch
from .forks import Message

_TICK_SECONDS = 0.005


def time_parse(file: str, forked_at: float, as_worker: bool) -> Message:
    profile = _Profile()
    bag = airflow_api.load(file)
    if not as_worker:
        profile.otherwise = "serialising the DAGs"
        airflow_api.serialize(file, bag)
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    seconds = profile.clock.read() - forked_at
    cpu = time.process_time() + os.times().children_user + os.times().children_system
    costs = [[*place, spent] for place, spent in profile.costs.items()]
    return {"sample": None if bag.import_errors else {"seconds": seconds, "cpu": cpu, "costs": costs}}


class _BusyClock:
    """Wall time, less what this process has spent waiting for a core that other programs held."""

    def __init__(self) -> None:
        self._queued = self._cpu = self._lost = 0.0
        self._blocks = 0

    def read(self) -> float:
        now, queued, cpu = time.monotonic(), self._queued, time.process_time()
        blocks = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        with contextlib.suppress(OSError), open("/proc/self/schedstat", "rb") as statistics:
            queued = int(statistics.read().split()[1]) / 1e9
        # A tick wakes a sleeper, which then queues for a core. That does not make its sleep any longer.
        asleep = blocks > self._blocks and cpu - self._cpu < _TICK_SECONDS / 3
        self._lost += 0 if asleep else queued - self._queued
        self._queued, self._cpu, self._blocks = queued, cpu, blocks
        return now - self._lost


class _Profile:
    def __init__(self) -> None:
        self.costs: dict[tuple[str, str, scratch.Site | None], float] = collections.defaultdict(float)
        self.otherwise = "finding and checking the DAGs"
        self.clock = _BusyClock()
        self._last = self.clock.read()
        signal.signal(signal.SIGALRM, self._tick)
        signal.siginterrupt(signal.SIGALRM, False)
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS)

    def _tick(self, _signal: int, frame: FrameType | None) -> None:
        """A tick is late after a long call into C, so it is charged all the time since the one before."""
        now = self.clock.read()
        self.costs[self._place(frame)] += max(now - self._last, 0)
        self._last = now
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS)

    def _place(self, frame: FrameType | None) -> tuple[str, str, scratch.Site | None]:
        importing = None
        while frame is not None:
            path = scratch.relative(frame.f_code.co_filename)
            if path:
                module = str(importing.f_locals.get("name")) if importing else ""
                return "import" if importing else "line", module, (path, frame.f_lineno or 1)
            if frame.f_code.co_name == "_find_and_load":
                importing = frame
            frame = frame.f_back
        return "airflow", self.otherwise, None
