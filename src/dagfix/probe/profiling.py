"""Says what each import, line and function of the project costs while a file loads."""

from __future__ import annotations

import collections
import contextlib
import gc
import sys
import time
from types import CodeType, FrameType
from typing import Any, Iterator, Tuple

from . import import_log, lookups, sampler, scratch
from .forks import Message

# Tracing slows all Python code down. After this many calls it stops, and only calls that meet a tick are counted.
_TRACED_CALLS = 300_000
_NO_CALLEES = (__file__, import_log.__file__, sampler.__file__)

Stack = Tuple[Tuple[CodeType, int], ...]
"""The project's frames, innermost first, each with its line."""

_current: list[_Profile] = []


@contextlib.contextmanager
def recording() -> Iterator[None]:
    profile = _Profile()
    _current[:] = [profile]
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, 1 << 30)  # a full collection would be charged to whatever happened to run
    lookups.listeners.append(profile.look_up)
    ticks = sampler.Sampler(profile.charge)
    sys.settrace(profile.trace)
    try:
        with profile.imports.listening():
            yield
    finally:
        sys.settrace(None)
        ticks.stop()
        lookups.listeners.remove(profile.look_up)
        gc.set_threshold(young, middle, old)


def report() -> Message | None:
    """Of the last recording, or of one that is still running."""
    return _current.pop().report() if _current else None


class _Profile:
    def __init__(self) -> None:
        self.imports = import_log.ImportLog()
        self._costs: dict[sampler.Place, float] = collections.defaultdict(float)
        self._cpu = time.process_time()
        self._ticks: dict[tuple[Stack, str], float] = collections.defaultdict(float)
        self._lookups: collections.Counter[tuple[Stack, str, bool]] = collections.Counter()
        self._asked: set[tuple[str, str]] = set()
        self._calls: collections.Counter[tuple[CodeType | None, int, CodeType]] = collections.Counter()
        self._traced = 0

    def trace(self, frame: FrameType, _event: str, _argument: Any) -> None:
        self._traced += 1
        self._count(frame)
        code = frame.f_code
        if self._traced > _TRACED_CALLS or (code.co_name == "<module>" and not scratch.relative(code.co_filename)):
            sys.settrace(None)

    def charge(self, frame: FrameType | None, seconds: float) -> None:
        place = sampler.place_of(frame) or ("airflow", "finding and checking the DAGs", None)
        importing = place[1] if place[0] == "import" else ""
        self._costs[place] += seconds
        self._ticks[_stack(frame), importing] += seconds
        cpu, self._cpu = self._cpu, time.process_time()
        if importing and self._cpu - cpu < seconds / 3:
            self.imports.waited(seconds)
        while frame is not None:
            self._count(frame)
            frame = frame.f_back

    def look_up(self, kind: str, key: str) -> None:
        if kind != "environment":
            self._lookups[_stack(sys._getframe()), kind, (kind, key) in self._asked] += 1
            self._asked.add((kind, key))

    def report(self) -> Message:
        work = [
            [_places(stack), {"seconds": seconds}]
            for (stack, importing), seconds in list(self._ticks.items())
            if stack and not (importing and import_log.is_library(importing))
        ]
        work += [
            [_places(stack), {f"{kind}s": count, "repeated_lookups": count * repeated}]
            for (stack, kind, repeated), count in list(self._lookups.items())
            if stack
        ]
        calls = [
            [caller and _place(caller, line), _place(callee, 0), count]
            for (caller, line, callee), count in list(self._calls.items())
            if callee.co_filename not in _NO_CALLEES
        ]
        costs = [[*place, seconds] for place, seconds in list(self._costs.items())]
        seconds = sum(self._costs.values())
        return {**self.imports.report(), "seconds": seconds, "costs": costs, "work": work, "calls": calls}

    def _count(self, frame: FrameType) -> None:
        """Calls into and out of the project. `f_trace_lines`, which nothing else needs here, marks what is counted."""
        if frame.f_trace_lines:
            frame.f_trace_lines = False
            caller = frame.f_back
            if caller and scratch.relative(caller.f_code.co_filename):
                self._calls[caller.f_code, caller.f_lineno, frame.f_code] += 1
            elif scratch.relative(frame.f_code.co_filename):
                self._calls[None, 0, frame.f_code] += 1


def _stack(frame: FrameType | None) -> Stack:
    found = []
    while frame is not None:
        if scratch.relative(frame.f_code.co_filename):
            found.append((frame.f_code, frame.f_lineno))
        frame = frame.f_back
    return tuple(found)


def _places(stack: Stack) -> list[Any]:
    return [_place(code, line) for code, line in stack]


def _place(code: CodeType, line: int) -> list[Any] | None:
    """File, line, and the name and first line of the function. None outside the project."""
    path = scratch.relative(code.co_filename)
    return [path, line or code.co_firstlineno, code.co_name, code.co_firstlineno] if path else None
