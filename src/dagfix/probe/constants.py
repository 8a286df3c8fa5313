"""Tells a string that the project's source spells out from an equal one that was computed: it is the very object."""

from __future__ import annotations

import sys
from types import CodeType
from typing import Any

from . import scratch


class Constants:
    """Of the modules that run from now on."""

    def __init__(self) -> None:
        self._held: dict[int, object] = {}
        sys.addaudithook(self._hear)

    def __contains__(self, text: object) -> bool:
        return id(text) in self._held

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec" and isinstance(arguments[0], CodeType) and scratch.relative(arguments[0].co_filename):
            self._add(arguments[0])

    def _add(self, constant: object) -> None:
        if isinstance(constant, CodeType):
            self._add((constant.co_name, constant.co_consts))
        elif isinstance(constant, (tuple, frozenset)):
            for item in constant:
                self._add(item)
        elif isinstance(constant, str):
            self._held[id(constant)] = constant
