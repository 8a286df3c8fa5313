"""A clock that other programs do not disturb, and a look at the stack every few milliseconds."""

from __future__ import annotations

import contextlib
import resource
import signal
import time
from types import FrameType
from typing import Callable, Optional, Tuple

from . import scratch

_TICK_SECONDS = 0.005

Place = Tuple[str, str, Optional[scratch.Site]]
"""Kind, label and site. An import's label is its module, and a line's is "airflow" while it builds DAGs or tasks."""


class BusyClock:
    """Wall time, less what this process has spent waiting for a core that other programs held."""

    def __init__(self) -> None:
        self._queued = self._cpu = self._lost = 0.0
        self._blocks = 0

    def read(self) -> float:
        now, queued, cpu = time.monotonic(), self._queued, time.process_time()
        blocks = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        with contextlib.suppress(OSError), open("/proc/self/schedstat", "rb", buffering=0) as statistics:
            queued = int(statistics.read(100).split()[1]) / 1e9
        # A tick wakes a sleeper, which then queues for a core. That does not make its sleep any longer.
        asleep = blocks > self._blocks and cpu - self._cpu < _TICK_SECONDS / 3
        self._lost += 0 if asleep else queued - self._queued
        self._queued, self._cpu, self._blocks = queued, cpu, blocks
        return now - self._lost


class Sampler:
    """Calls `charge` with the running frame, and the seconds since the call before."""

    def __init__(self, charge: Callable[[FrameType | None, float], None]) -> None:
        self.clock = BusyClock()
        self._charge = charge
        self._last = self.clock.read()
        signal.signal(signal.SIGALRM, self._tick)
        signal.siginterrupt(signal.SIGALRM, False)
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS)

    def stop(self) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _tick(self, _signal: int, frame: FrameType | None) -> None:
        """A tick is late after a long call into C, so it is charged all the time since the one before."""
        now = self.clock.read()
        self._charge(frame, max(now - self._last, 0))
        self._last = now
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS)


def place_of(frame: FrameType | None) -> Place | None:
    """What the project's innermost line on this stack is doing. None if it has no line there."""
    importing = callee = None
    while frame is not None:
        path = scratch.relative(frame.f_code.co_filename)
        if path and importing:
            return "import", str(importing.f_locals.get("name")), (path, frame.f_lineno or 1)
        if path:
            module = str(callee.f_globals.get("__name__")) if callee else ""
            builds = module.startswith("airflow.") and ".hooks" not in module
            return "line", "airflow" if builds else "", (path, frame.f_lineno or 1)
        if frame.f_code.co_name == "_find_and_load":
            importing = frame
        callee, frame = frame, frame.f_back
    return None
