"""Runs uv, so that it ends when dagfix does, however that comes about."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from uv import find_uv_bin

# Nothing is ever written to the input. At its end, the shell's child ends the whole process group.
_WITH_LIFELINE = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


class UvError(Exception):
    """Its text is the cause, in one line."""


def run_uv(arguments: Sequence[str | Path], cwd: Path) -> None:
    # uv looks for Pythons on PATH, where pyenv shows only the current one.
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv").glob("versions/3.*/bin")
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), *map(str, sorted(pyenv, reverse=True))])
    command = [find_uv_bin(), "--quiet", "--color", "never", *arguments]
    if failure := run_tied(command, cwd, os.environ | {"PATH": path}):
        words = re.sub(r"[^\x20-\x7e]", " ", failure[max(failure.find("error:"), 0) :]).split()
        raise UvError(" ".join(words)[:400].removeprefix("error: ").rstrip(".") + ".")


def run_tied(command: Sequence[str | Path], cwd: Path, environment: dict[str, str] | None = None) -> str:
    """What it said if it failed, or else nothing. Neither it nor what it starts outlives this call."""
    watched, held = os.pipe()
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", _WITH_LIFELINE, "sh", *command],
            cwd=cwd,
            env=environment,
            stdin=watched,
            capture_output=True,
            text=True,
            errors="replace",
            start_new_session=True,
        )
    finally:
        os.close(watched)
        os.close(held)
    return (done.stderr or f"it ended with status {done.returncode}") if done.returncode else ""
