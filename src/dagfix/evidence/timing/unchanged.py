"""Tells whether anything that a file's time depends on has changed since it was measured."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.evidence.timing.history import Record
from dagfix.project.state import state_path

# Beside the paths in a record's digests.
_PROCESSOR, _EXPORTS, _ENVIRONMENT = "<processor>", "<exports>", "<environment>"


class Digests:
    """A digest of a secret must not be stored. So exports go by their place and time, and `--env` never matches."""

    def __init__(self, root: Path, exports: Iterable[Path], sandbox: Sandbox) -> None:
        self._root = root
        start = sandbox.processor("after")
        ahead = sorted(
            name for key in ("plugins_profile", "pre_imports_profile") for name, _, _ in start[key]["modules"]
        )
        self._shared = {
            _PROCESSOR: _digest(repr(ahead)),
            _EXPORTS: _digest(repr([(path.resolve(), path.stat().st_mtime_ns) for path in exports])),
            _ENVIRONMENT: os.urandom(8).hex() if sandbox.options.environment else "",
        }

    def of(self, path: str, load: Load) -> dict[str, str]:
        looks_up = bool(load.keys("variable") or load.keys("connection"))
        names = {path, *load.files, *load.answer.get("inputs", ()), *self._shared} - (set() if looks_up else {_EXPORTS})
        return {name: self._now(name) for name in names}

    def still_hold(self, record: Record) -> bool:
        """The first release did not note the folders that a file lists, so its records never do."""
        return _PROCESSOR in record.digests and all(self._now(name) == was for name, was in record.digests.items())

    def _now(self, name: str) -> str:
        if name in self._shared:
            return self._shared[name]
        path = self._root / name
        if name.endswith("/") and path.is_dir():
            entries = (entry for entry in path.iterdir() if entry.name != "__pycache__")
            return _digest(repr(sorted(entry.name for entry in entries if entry != state_path(self._root))))
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
