"""Replaces a file in one step, so that no reader and no crash ever leaves half of it."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path


def staging_path(path: Path) -> Path:
    """The same on every run, so that undo finds what a kill left. Airflow does not parse it."""
    return path.with_name(f".dagfix-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.tmp")


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    """Keeps the mode, the owner and extended attributes. A link at `path` would be replaced by a file."""
    staged = staging_path(path)
    old = path.stat() if path.exists() else None
    staged.unlink(missing_ok=True)
    try:
        mode = 0o600 if private or old else 0o666
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old:
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(staged, old.st_uid, old.st_gid)
            _copy_attributes(path, staged)
            staged.chmod(stat.S_IMODE(old.st_mode))
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def _copy_attributes(old: Path, new: Path) -> None:
    """Access lists and SELinux labels are among them. Only Linux offers them to Python."""
    with suppress(OSError, AttributeError):
        for name in os.listxattr(old):
            with suppress(PermissionError):
                os.setxattr(new, name, os.getxattr(old, name))


def current_bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
