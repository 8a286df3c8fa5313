"""The two output streams. A patch, findings or JSON go to stdout, and all else to stderr."""

import io
import shlex
import sys
from functools import cache
from pathlib import Path

from rich.console import Console

# Wide enough that a table keeps each path on one line.
_LOG_WIDTH = 160


def _console(*, stderr: bool) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    # With markup off, users' text stays text. The console honours NO_COLOR.
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    return console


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
