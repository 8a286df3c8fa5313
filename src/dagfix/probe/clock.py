"""Stops the clock, so that `datetime.now()` gives two loads of a file the same answer."""

from __future__ import annotations

import ctypes
import datetime
import gc
import itertools
import time
from typing import Any

# Only a loop that waits for the clock reads it this often. From then on it runs.
_MAX_READINGS = 50_000


def freeze(moment: float) -> None:
    """Sleeping still moves it on, by exactly the time asked for."""
    real_time, real_sleep = time.time, time.sleep
    readings = itertools.count()
    slept = 0.0

    def now() -> float:
        return moment + slept if next(readings) < _MAX_READINGS else real_time()

    def sleep(seconds: float) -> None:
        nonlocal slept
        real_sleep(seconds)
        slept += seconds

    def utcnow(cls: Any) -> Any:
        return cls.fromtimestamp(now(), datetime.timezone.utc).replace(tzinfo=None)

    vars(time).update(time=now, time_ns=lambda: int(now() * 1e9), sleep=sleep)
    _replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(now(), tz))
    _replace(datetime.datetime, "utcnow", utcnow)
    _replace(datetime.date, "today", lambda cls: cls.fromtimestamp(now()))


def _replace(built_in: type, name: str, method: Any) -> None:
    """In the type itself: a subclass would break `isinstance` checks and C extensions such as pandas."""
    gc.get_referents(vars(built_in))[0][name] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(built_in))
