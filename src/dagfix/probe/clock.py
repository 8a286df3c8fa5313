"""Stops the clock, so that `datetime.now()` gives two loads of a file the same answer."""

from __future__ import annotations

import ctypes
import datetime
import functools
import gc
import itertools
import time
from typing import Any, Callable, Collection

from . import chance, scratch

# Only a loop that waits for the clock reads it this often. From then on it runs.
_MAX_READINGS = 50_000
_A_DAY_LATER = 86_400 + 3_661.5


def freeze(moment: float, later_at: Collection[scratch.Site] = ()) -> None:
    """Sleeping still moves it on, by exactly the time asked for. The lines in `later_at` find it a day later."""
    real_time, real_sleep = time.time, time.sleep
    localtime, gmtime, strftime = time.localtime, time.gmtime, time.strftime
    readings = itertools.count()
    slept = 0.0

    def now() -> float:
        if next(readings) >= _MAX_READINGS:
            return real_time()
        return moment + slept + _A_DAY_LATER * (chance.note("clock") in later_at)

    def sleep(seconds: float) -> None:
        nonlocal slept
        real_sleep(seconds)
        slept += seconds

    def utcnow(cls: Any) -> Any:
        return cls.fromtimestamp(now(), datetime.timezone.utc).replace(tzinfo=None)

    stand_ins: dict[str, Callable[..., Any]] = {
        "time": now,
        "time_ns": lambda: int(now() * 1e9),
        "sleep": sleep,
        "localtime": lambda seconds=None: localtime(now() if seconds is None else seconds),
        "gmtime": lambda seconds=None: gmtime(now() if seconds is None else seconds),
        "strftime": lambda pattern, *when: strftime(pattern, *(when or [localtime(now())])),
    }
    for name, function in stand_ins.items():
        setattr(time, name, chance.Unbound(functools.wraps(getattr(time, name))(function)))
    _replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(now(), tz))
    _replace(datetime.datetime, "utcnow", utcnow)
    _replace(datetime.date, "today", lambda cls: cls.fromtimestamp(now()))


def _replace(built_in: type, name: str, method: Any) -> None:
    """In the type itself: a subclass would break `isinstance` checks and C extensions such as pandas."""
    gc.get_referents(vars(built_in))[0][name] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(built_in))
