"""Temporary folders that do not stay behind: a scratch copy may hold the project's Variables."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from dagfix.errors import DagfixError

PREFIX = "dagfix-scratch-"
_WAS_LOCKED = "in-use-while-locked"
_LEAST_FREE_BYTES = 1 << 20


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """It is locked while in use. The system lifts the lock if dagfix is killed, which tells a later run."""
    remove_abandoned_folders()
    with _room_in(tempfile.gettempdir()), contextlib.ExitStack() as stack:
        name = stack.enter_context(tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True))
        if stack.enter_context(_lock(name)):
            Path(name, _WAS_LOCKED).touch()
        with _room_in(tempfile.gettempdir()):  # asked while the folder still takes up its space
            yield Path(name).resolve()


def remove_abandoned_folders() -> None:
    for mark in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{_WAS_LOCKED}"):
        with contextlib.suppress(OSError), _lock(mark.parent) as is_free:
            if is_free and mark.parent.lstat().st_uid == os.getuid():
                shutil.rmtree(mark.parent, ignore_errors=True)


def is_out_of_space(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextlib.contextmanager
def _lock(folder: str | Path) -> Iterator[bool]:
    import fcntl  # Windows has none, and needs none without an Airflow

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            yield False
        else:
            yield True
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _room_in(folder: str) -> Iterator[None]:
    """A full disk also shows as an Airflow that does not start."""
    try:
        yield
    except (OSError, DagfixError) as error:
        if is_out_of_space(error) or shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
            raise DagfixError(
                f"{folder} has no room for a scratch copy of the project. Free some, or set TMPDIR to another folder."
            ) from None
        raise
