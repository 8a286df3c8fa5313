"""Times one parse, and samples the stack meanwhile to say where the time went."""

from __future__ import annotations

import collections
import contextlib
import os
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
    seconds = _busy_clock() - forked_at
    signal.setitimer(signal.ITIMER_REAL, 0)
    cpu = time.process_time() + os.times().children_user + os.times().children_system
    costs = [[*place, spent] for place, spent in profile.costs.items()]
    return {"sample": None if bag.import_errors else {"seconds": seconds, "cpu": cpu, "costs": costs}}


def _busy_clock() -> float:
    """Wall time, less what this process has spent waiting for a core that other programs held."""
    now = time.monotonic()
    with contextlib.suppress(OSError), open("/proc/self/schedstat", "rb") as statistics:
        return now - int(statistics.read().split()[1]) / 1e9
    return now


class _Profile:
    def __init__(self) -> None:
        self.costs: dict[tuple[str, str, scratch.Site | None], float] = collections.defaultdict(float)
        self.otherwise = "finding and checking the DAGs"
        self._last = _busy_clock()
        signal.signal(signal.SIGALRM, self._tick)
        signal.siginterrupt(signal.SIGALRM, False)
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS)

    def _tick(self, _signal: int, frame: FrameType | None) -> None:
        """A tick is late after a long call into C, so it is charged all the time since the one before."""
        now = _busy_clock()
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
