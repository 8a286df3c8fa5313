"""The two output streams. A patch, findings or JSON go to stdout, and all else to stderr."""

import io
import shlex
import sys
from functools import cache
from pathlib import Path

from rich.console import Console


def _console(*, stderr: bool) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    # With markup off, users' text stays text. The console honours NO_COLOR.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@cache
def stdout() -> Console:
    return _console(stderr=False)


@cache
def stderr() -> Console:
    return _console(stderr=True)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def command(name: str, *words: str | Path) -> str:
    """A dagfix command, ready to paste."""
    return shlex.join(["dagfix", name, *map(str, words)])
