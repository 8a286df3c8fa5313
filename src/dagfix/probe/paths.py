"""Leads the paths of the project's container, and /tmp, into the scratch folder.

It works on Python's own file functions. What goes round them finds the real file system, which is read-only.
"""

from __future__ import annotations

import builtins
import functools
import io
import os
import pathlib
import sys
from importlib.machinery import SourceFileLoader
from typing import Any, Callable

_READING = ("stat", "lstat", "listdir", "scandir", "access", "chdir", "readlink", "statvfs")
_WRITING = ("mkdir", "remove", "unlink", "rmdir", "chmod", "utime")
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_access = os.access

_mounts: list[tuple[str, str]] = []
_covered: tuple[str, ...] = ()
_untouched: tuple[str, ...] = ()


def redirect(mounts: list[list[str]], scratch_folder: str) -> None:
    """`mounts` holds a path and its stand-in. The first stand-in that has a file wins, and then the path itself."""
    global _covered, _untouched
    _mounts[:] = [(inside + "/", source + "/") for inside, source in mounts]
    _covered = tuple(inside for inside, _ in _mounts)
    installed = [sys.prefix, sys.base_prefix, *(path for path in sys.path if "site-packages" in path)]
    _untouched = tuple(os.path.join(folder, "") for folder in (scratch_folder, *installed))
    for name in (*_READING, *_WRITING):
        _replace(name, functools.partial(_call, getattr(os, name), name in _WRITING))
    for name in ("rename", "replace"):
        _replace(name, functools.partial(_move, getattr(os, name)))
    _replace("open", functools.partial(_open_descriptor, os.open))
    opener = functools.update_wrapper(functools.partial(_open, io.open), io.open)
    for owner in (builtins, io):
        setattr(owner, "open", opener)  # noqa: B010
    if sys.version_info[:2] == (3, 10):
        setattr(vars(pathlib)["_NormalAccessor"], "open", staticmethod(opener))  # noqa: B010
    get_data = SourceFileLoader.get_data
    setattr(SourceFileLoader, "get_data", lambda self, path: get_data(self, _moved(path, False)))  # noqa: B010
    sys.path_hooks.insert(0, _finder)


def _moved(path: Any, is_written: bool) -> Any:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or not (text + "/").startswith(_covered) or (text + "/").startswith(_untouched):
        return path
    text = os.path.normpath(text) + "/"
    places = [(source + text[len(inside) :]).rstrip("/") for inside, source in _mounts if text.startswith(inside)]
    for place in places:
        if _access(place, os.F_OK):
            return place
    if not (places and is_written):
        return path
    folder = os.path.dirname(text[:-1])
    if _access(_moved(folder, False), os.F_OK):
        os.makedirs(os.path.dirname(places[0]), exist_ok=True)
    return places[0]


def _call(function: Callable[..., Any], is_written: bool, *args: Any, **kwargs: Any) -> Any:
    return function(_moved(args[0], is_written), *args[1:], **kwargs) if args else function(**kwargs)


def _move(function: Callable[..., Any], src: Any, dst: Any, **kwargs: Any) -> Any:
    return function(_moved(src, True), _moved(dst, True), **kwargs)


def _open(function: Callable[..., Any], file: Any, mode: Any = "r", *args: Any, **kwargs: Any) -> Any:
    return function(_moved(file, bool(set("wax+") & set(mode))), mode, *args, **kwargs)


def _open_descriptor(function: Callable[..., Any], path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
    return function(_moved(path, bool(flags & _WRITING_FLAGS)), flags, *args, **kwargs)


def _replace(name: str, stand_in: Callable[..., Any]) -> None:
    original = getattr(os, name)
    setattr(os, name, functools.update_wrapper(stand_in, original))
    for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if original in able:
            able.add(stand_in)
    accessor = vars(pathlib).get("_NormalAccessor")  # before Python 3.11, it holds on to the functions
    if accessor and vars(accessor).get(name) is original:
        setattr(accessor, name, staticmethod(stand_in))


def _finder(entry: str) -> Any:
    """For `sys.path.append("/opt/airflow/lib")`."""
    place = _moved(entry, False)
    if place is entry or not os.path.isdir(place):
        raise ImportError(entry)
    return sys.path_hooks[-1](place)
