"""The scratch copy of the project, seen from inside: which files and frames are the user's."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from types import FrameType, ModuleType
from typing import Any, Tuple

Site = Tuple[str, int]

_root = ""


def enter(root: str, originals: list[str], bytecode: str) -> None:
    global _root
    _root = os.path.join(root, "")
    _lead_imports_to_the_copy(originals)
    _keep_new_bytecode_in(bytecode)


@functools.lru_cache(maxsize=None)
def relative(path: str) -> str | None:
    """None for a file that is not the project's."""
    if "site-packages" in path or not (os.path.isabs(path) or os.path.exists(path)):
        return None
    real = os.path.realpath(path)
    if not real.startswith(_root):  # large files that git ignores are links to the originals
        real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return real[len(_root) :] if real.startswith(_root) else None


def file_of(module: object) -> str | None:
    # Not getattr: a lazy module would import something to answer.
    path = object.__getattribute__(module, "__dict__").get("__file__") if issubclass(type(module), ModuleType) else None
    return relative(path) if isinstance(path, str) else None


def loaded_modules() -> dict[str, ModuleType]:
    found = ((file_of(module), module) for module in list(sys.modules.values()))
    return {path: module for path, module in found if path}


def site_of(frame: FrameType | None) -> Site | None:
    """The innermost line of the project on this stack."""
    while frame is not None:
        path = relative(frame.f_code.co_filename)
        if path:
            return path, frame.f_lineno
        frame = frame.f_back
    return None


def _lead_imports_to_the_copy(originals: list[str]) -> None:
    """An editable install or PYTHONPATH points at the real project, where both sides would load the same code."""

    def moved(path: str) -> str:
        real = os.path.join(os.path.realpath(path), "")
        installed = "site-packages" in real or real.startswith(os.path.join(sys.base_prefix, "lib", ""))
        for original in originals:
            if real.startswith(os.path.join(original, "")) and not installed:
                return os.path.normpath(os.path.join(_root, os.path.relpath(real, original)))
        return path

    if any(os.path.dirname(original) in sys.path for original in originals):  # the checkout is itself a package
        sys.path.insert(0, os.path.dirname(os.path.dirname(_root)))
    sys.path[:] = [moved(path) if os.path.isabs(path) else path for path in sys.path]
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(finder, "MAPPING"):
            finder.MAPPING.update({package: moved(path) for package, path in finder.MAPPING.items()})


def _keep_new_bytecode_in(folder: str) -> None:
    """The user's environment is not written to, and yet no timed import has to compile."""
    machinery: Any = importlib.import_module("importlib._bootstrap_external")
    usual_place = machinery.cache_from_source

    def cache_from_source(source: str, *args: Any, **kwargs: Any) -> str:
        path: str = usual_place(source, *args, **kwargs)
        return path if os.path.exists(path) or relative(os.fspath(source)) else os.path.join(folder, path.lstrip("/"))

    machinery.cache_from_source = cache_from_source
    sys.dont_write_bytecode = False
