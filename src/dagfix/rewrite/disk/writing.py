"""Writes a rewrite to disk, all of it or none, and takes it back."""

import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.project.source import Source
from dagfix.rewrite.disk.atomic import current_bytes, staging_path, write_atomically
from dagfix.rewrite.disk.journal import Entry, Journal, digest, journal_paths


@dataclass(frozen=True)
class Undone:
    restored: tuple[Path, ...]
    removed: tuple[Path, ...]
    edited: tuple[Path, ...]
    """Changed since dagfix wrote them, and so left alone."""
    held_back: tuple[Path, ...]
    """Unedited, but left alone because an edited file may rely on them, or they on it."""
    earlier_runs: int


def encoded(source: Source) -> bytes:
    try:
        return source.encode()
    except UnicodeEncodeError:
        raise DagfixError(f"{source.path}: its new text does not fit {source.encoding}; save it as UTF-8") from None


def refuse_if_interrupted(root: Path) -> None:
    """Half of a change that spans files is no state to build on."""
    paths = journal_paths(root)
    if paths and Journal(root, paths[-1], ()).interrupted:
        raise DagfixError(
            f"an earlier apply or undo was cut off while it wrote to {root}; run 'dagfix undo' there first"
        )


def hard_linked(paths: Iterable[Path]) -> list[Path]:
    """Writing one of these gives it a new content, and leaves its other names with the old."""
    return [path for path in paths if path.is_file() and path.stat().st_nlink > 1]


def write(root: Path, changed: Mapping[Path, Source], related: Iterable[Iterable[Path]] = ()) -> None:
    """The caller holds the lock. `related` has the sets of files that undo should not separate."""
    if not changed:
        return
    groups = _groups(changed, related)
    new_bytes, entries = {}, []
    for path, source in sorted(changed.items()):
        real = Path(os.path.realpath(path))
        new_bytes[real] = encoded(source)
        entries.append(Entry(real, source.saved, digest(new_bytes[real]), groups[path]))
    journal, at = None, root
    try:
        for entry in entries:
            at = entry.path
            _require_writable(root, entry)
        at = root / ".dagfix"
        journal = Journal.begin(root, tuple(entries))
        for entry in entries:
            at = entry.path
            _require_writable(root, entry)
            entry.path.parent.mkdir(exist_ok=True)
            write_atomically(entry.path, new_bytes[entry.path])
        journal.finish()
    except BaseException as error:
        restored = journal is None or _roll_back(journal)
        if restored and not isinstance(error, OSError | DagfixError):
            raise
        cause = f"{at} cannot be written: {error.strerror}" if isinstance(error, OSError) else str(error) or "stopped"
        state = "no file was changed" if restored else "run 'dagfix undo' to restore the files already written"
        raise DagfixError(f"{cause}; {state}") from None


def undo(root: Path, *, partial: bool = False) -> Undone:
    """Takes back the latest apply. The caller holds the lock. What stays changed can be undone later."""
    journal = Journal.latest(root)
    if journal is None:
        raise DagfixError(f"nothing to undo in {root}")
    changed, edited = _standing(journal)
    blocked = set() if partial else {entry.group for entry in edited}
    free = [entry for entry in changed if entry.group not in blocked]
    held_back = [entry for entry in changed if entry.group in blocked]
    journal = journal.reopened()
    try:
        _restore_all(free)
    except KeyboardInterrupt:
        # Half of it would leave broken imports, and the rest takes a moment.
        try:
            _restore_all([entry for entry in free if current_bytes(entry.path) != entry.before])
        except KeyboardInterrupt:
            raise DagfixError("undo was stopped halfway; run 'dagfix undo' again to restore the rest") from None
    remaining = [] if partial else [*edited, *held_back]
    journal.keep_only(remaining)
    return Undone(
        restored=tuple(entry.path for entry in free if entry.before is not None),
        removed=tuple(entry.path for entry in free if entry.before is None),
        edited=tuple(entry.path for entry in edited),
        held_back=tuple(entry.path for entry in held_back),
        earlier_runs=len(journal_paths(root)) - bool(remaining),
    )


def _require_writable(root: Path, entry: Entry) -> None:
    path = entry.path
    if not path.is_relative_to(root):
        raise DagfixError(f"{path} is outside the project")
    if current_bytes(path) != entry.before:
        raise DagfixError(f"{path} was edited while dagfix ran")
    # The mode is checked too, since root may write anything and a rename ignores it.
    if entry.before is not None and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise DagfixError(f"{path} is read-only ({stat.filemode(path.stat().st_mode)})")


def _standing(journal: Journal) -> tuple[list[Entry], list[Entry]]:
    """The files that are as dagfix wrote them, and those that are neither that nor as they were."""
    changed, edited = [], []
    for entry in journal.entries:
        staging_path(entry.path).unlink(missing_ok=True)
        now = current_bytes(entry.path)
        if digest(now) == entry.after_digest:
            changed.append(entry)
        elif now != entry.before:
            edited.append(entry)
    return changed, edited


def _restore(entry: Entry) -> None:
    if entry.before is None:
        entry.path.unlink()
    else:
        write_atomically(entry.path, entry.before)


def _restore_all(entries: list[Entry]) -> None:
    for entry in entries:
        try:
            _restore(entry)
        except OSError as error:
            raise DagfixError(f"{entry.path} cannot be restored: {error.strerror}; mend that and undo again") from None


def _roll_back(journal: Journal) -> bool:
    try:
        for entry in _standing(journal)[0]:
            _restore(entry)
        journal.path.unlink(missing_ok=True)
    except OSError:
        return False
    return True


def _groups(paths: Iterable[Path], related: Iterable[Iterable[Path]]) -> dict[Path, int]:
    group_of = {path: number for number, path in enumerate(paths)}
    members = {number: [path] for path, number in group_of.items()}
    for together in related:
        numbers = sorted({group_of[path] for path in together if path in group_of}, key=lambda n: -len(members[n]))
        for number in numbers[1:]:
            moved = members.pop(number)
            members[numbers[0]] += moved
            group_of.update(dict.fromkeys(moved, numbers[0]))
    return group_of
