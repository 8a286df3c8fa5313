"""Notes the project's lines that read the clock or draw a random value while a file is parsed."""

from __future__ import annotations

import functools
import os
import random
import sys
import tempfile
import uuid
from typing import Any, Callable

from . import scratch

# Further down, it is a library's own affair.
_DEPTH = 8
_DRAWS: dict[Any, tuple[str, ...]] = {
    os: ("urandom", "getpid"),
    random: ("_urandom", "random", "randint", "randrange", "choice", "choices", "sample", "shuffle", "uniform"),
    tempfile: ("mkdtemp", "mkstemp", "mktemp", "NamedTemporaryFile"),
    uuid: ("uuid1",),
}

sites: dict[scratch.Site, str] = {}
"""Each with "clock" or "random"."""


class Unbound:
    """A stand-in that, like the built-in function it replaces, does not become a method when a class holds it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        functools.update_wrapper(self, function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def watch_draws() -> None:
    for module, names in _DRAWS.items():
        for name in names:
            setattr(module, name, _noting(getattr(module, name)))


def note(kind: str) -> scratch.Site | None:
    """Not for an import, a log record or a constructor: a DAG notes when it was built."""
    frame: Any = sys._getframe(2)
    for _ in range(_DEPTH):
        if frame is None:
            break
        path = scratch.relative(frame.f_code.co_filename)
        if path:
            sites.setdefault((path, frame.f_lineno), kind)
            return path, frame.f_lineno
        if frame.f_code.co_name in ("<module>", "__init__") or "logging" in frame.f_code.co_filename:
            break
        frame = frame.f_back
    return None


def _noting(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def draw(*args: Any, **kwargs: Any) -> Any:
        note("random")
        return function(*args, **kwargs)

    return Unbound(draw)
