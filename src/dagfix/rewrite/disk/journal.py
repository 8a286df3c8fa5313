"""The record of one `apply`, written before any file is, from which `undo` restores them."""

import base64
import hashlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.project.state import state_folder, state_path
from dagfix.rewrite.disk.atomic import write_atomically

KEPT = 20
_FOLDER = "undo"
_DONE, _WRITING = ".json", ".writing"


def digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Entry:
    path: Path
    before: bytes | None
    """None for a file that was created."""
    after_digest: str | None
    group: int
    """Files of one group may rely on each other's changes, so they are restored together."""


@dataclass(frozen=True)
class Journal:
    root: Path
    path: Path
    entries: tuple[Entry, ...]

    @property
    def interrupted(self) -> bool:
        return self.path.suffix == _WRITING

    @classmethod
    def begin(cls, root: Path, entries: tuple[Entry, ...]) -> "Journal":
        folder = state_folder(root) / _FOLDER
        folder.mkdir(exist_ok=True)
        number = max((int(path.stem) for path in journal_paths(root)), default=0) + 1
        journal = cls(root, folder / f"{number}{_WRITING}", entries)
        journal.save()
        return journal

    def reopened(self) -> "Journal":
        """It counts as interrupted until it is finished again."""
        return replace(self, path=self.path.rename(self.path.with_suffix(_WRITING)))

    def finish(self) -> None:
        self.path.rename(self.path.with_suffix(_DONE))
        for old in journal_paths(self.root)[:-KEPT]:
            old.unlink()

    def keep_only(self, entries: list[Entry]) -> None:
        if entries:
            replace(self, entries=tuple(entries)).save()
            self.finish()
        else:
            self.path.unlink()

    def save(self) -> None:
        files = [
            {
                "path": entry.path.relative_to(self.root).as_posix(),
                "before": None if entry.before is None else base64.b64encode(entry.before).decode(),
                "after": entry.after_digest,
                "group": entry.group,
            }
            for entry in self.entries
        ]
        write_atomically(self.path, json.dumps({"files": files}).encode(), private=True)

    @classmethod
    def latest(cls, root: Path) -> "Journal | None":
        paths = journal_paths(root)
        if not paths:
            return None
        try:
            entries = tuple(
                Entry(
                    Path(os.path.realpath(root / file["path"])),
                    None if file["before"] is None else base64.b64decode(file["before"], validate=True),
                    file["after"],
                    int(file["group"]),
                )
                for file in json.loads(paths[-1].read_bytes())["files"]
            )
        except (ValueError, KeyError, TypeError):
            raise DagfixError(f"{paths[-1]} is damaged, so that run cannot be undone; delete it to go on") from None
        if not all(entry.path.is_relative_to(root) for entry in entries):
            raise DagfixError(f"{paths[-1]} names a file outside the project; delete it to go on")
        return cls(root, paths[-1], entries)


def journal_paths(root: Path) -> list[Path]:
    """The oldest first."""
    found = (state_path(root) / _FOLDER).glob("*")
    paths = [path for path in found if path.stem.isdecimal() and path.suffix in (_DONE, _WRITING)]
    return sorted(paths, key=lambda path: int(path.stem))
