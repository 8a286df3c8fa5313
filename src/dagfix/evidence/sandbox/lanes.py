"""Lets several files be loaded at once. Both sides share one path, so they take turns."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from itertools import count
from typing import TypeVar

from dagfix.evidence.sandbox.scratch import Scratch, Side

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each may take gigabytes, and a container often sees many more cores than it may use.
_MOST_LANES = 16


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_LANES)


class Lanes:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._changed = threading.Condition()
        self._taken: set[int] = set()
        self._side: Side | None = None
        self._waiting: list[Side] = []
        self._stopped = False
        self._busy_since = 0.0
        self.busy_seconds = 0.0
        """How long any lane has been at work."""

    @contextmanager
    def on(self, side: Side) -> Iterator[int]:
        """A free lane, with `side` in place. Whoever has waited longest decides which side comes next."""
        with self._changed:
            self._waiting.append(side)
            try:
                self._changed.wait_for(lambda: self._stopped or self._is_turn_of(side))
            finally:
                self._waiting.remove(side)
            if self._stopped:
                raise CancelledError
            self._scratch.activate(side)
            self._side = side
            lane = next(number for number in count() if number not in self._taken)
            self._busy_since = self._busy_since if self._taken else time.monotonic()
            self._taken.add(lane)
            self._changed.notify_all()
        try:
            yield lane
        finally:
            with self._changed:
                self._taken.remove(lane)
                self.busy_seconds += 0 if self._taken else time.monotonic() - self._busy_since
                self._changed.notify_all()

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], width: int) -> Iterator[tuple[Item, Result]]:
        """As each is finished. After an error or an interrupt, nothing more is loaded."""
        pool = ThreadPoolExecutor(width)
        try:
            futures = {pool.submit(work, item): item for item in items}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BaseException:
            self.stop()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _is_turn_of(self, side: Side) -> bool:
        return self._waiting[0] == side and (self._side == side or not self._taken)
