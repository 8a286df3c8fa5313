"""What a parse depends on that it never opens: the folders that it lists, and the files that it looks for in vain."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import scratch
from .sampler import place_of


class Inputs:
    def __init__(self) -> None:
        self._listed: set[str] = set()
        self._opened: set[str] = set()
        sys.addaudithook(self._hear)

    def paths(self) -> list[str]:
        """A folder's ends in a slash."""
        folders = (scratch.relative(os.path.join(path, ".")) for path in list(self._listed))
        missing = (scratch.relative(path) for path in list(self._opened) if not os.path.exists(path))
        found = {f"{path or '.'}/" for path in folders if path is not None} | {path for path in missing if path}
        return sorted(path for path in found if "__pycache__" not in path)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            place = place_of(sys._getframe())
            if place and place[0] == "line":  # every import lists the folders on its way
                found = self._opened if event == "open" else self._listed
                found.add(os.path.abspath(os.fsdecode(arguments[0] or ".")))
