"""Notes who imports which library module, loaded already or not, and how long each takes by itself."""

from __future__ import annotations

import builtins
import collections
import contextlib
import importlib
import sys
import time
from importlib.machinery import SourceFileLoader
from types import FrameType, ModuleType
from typing import Any, Iterator, Union

from . import scratch
from .forks import Message

Importer = Union[str, scratch.Site]
"""A module, a line of the project, or "" for Airflow itself."""
_NOBODY = ""


class ImportLog:
    def __init__(self) -> None:
        self._seconds: dict[str, float] = collections.defaultdict(float)
        self._imports: dict[Importer, set[str]] = collections.defaultdict(set)
        self._loaded: dict[str, Importer] = {}
        self._running = [_NOBODY]
        self._since = time.process_time()
        self._machinery: Any = importlib.import_module("importlib._bootstrap")
        self._real_import, self._real_load = builtins.__import__, self._machinery._find_and_load
        self._real_compile = SourceFileLoader.source_to_code

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        hooks = (
            (builtins, "__import__", self._real_import, self._import),
            (self._machinery, "_find_and_load", self._real_load, self._load),
            (SourceFileLoader, "source_to_code", self._real_compile, lambda *args, **kw: self._compile(*args, **kw)),
        )
        for owner, name, _, hook in hooks:
            setattr(owner, name, hook)
        sys.setrecursionlimit(sys.getrecursionlimit() + 300)  # the hooks deepen every nested import
        try:
            yield
        finally:
            for owner, name, real, hook in hooks:
                if getattr(owner, name) is hook:
                    setattr(owner, name, real)

    def waited(self, seconds: float) -> None:
        """The process was asleep, which its CPU time does not show."""
        self._seconds[self._running[-1]] += seconds

    def report(self) -> Message:
        self._switch()
        libraries = {name for name in self._loaded if is_library(name)}
        imports = [
            [importer, sorted(filter(is_library, names))]
            for importer, names in list(self._imports.items())
            if not isinstance(importer, str) or importer in libraries
        ]
        return {
            "modules": [[name, self._seconds[name], self._loaded[name]] for name in sorted(libraries)],
            "imports": [entry for entry in imports if entry[1]],
        }

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """Every import statement comes here. Only one that has something to load goes on to `_load`."""
        module = self._real_import(name, globals, locals, fromlist, level)
        if not issubclass(type(module), ModuleType):
            return module
        members = object.__getattribute__(module, "__dict__")
        name = members.get("__name__", name) if level else name
        imported = self._imports[self._importer(sys._getframe().f_back)]
        imported.add(name)
        for member in members.get("__all__", ()) if fromlist == ("*",) else fromlist or ():
            dotted = f"{name}.{member}"
            if member not in members and dotted not in sys.modules and dotted not in self._loaded and is_library(name):
                self._on_demand(dotted, module, member)
            if dotted in sys.modules or dotted in self._loaded:
                imported.add(dotted)
        return module

    def _on_demand(self, name: str, module: ModuleType, member: str) -> None:
        """A module's `__getattr__` imports only for the first who asks, so what it imports is booked to the name."""
        with contextlib.suppress(Exception):  # the statement itself will raise it
            getattr(module, member)
        if self._imports.get(name):
            self._loaded[name] = self._importer(sys._getframe().f_back)

    def _load(self, name: str, import_: Any) -> Any:
        importer = self._importer(sys._getframe().f_back)
        self._imports[importer].add(name)
        if name in sys.modules:
            return self._real_load(name, import_)
        self._loaded.setdefault(name, importer)
        tracer = sys.gettrace()
        self._switch()
        self._running.append(name)
        try:
            return self._real_load(name, import_)
        except ImportError:
            if not self._imports.get(name):  # it is not installed
                self._loaded.pop(name, None)
                self._imports[importer].discard(name)
            raise
        finally:
            self._switch()
            self._running.pop()
            sys.settrace(tracer)  # the profile stops tracing when a library begins to load

    def _compile(self, *args: Any, **kwargs: Any) -> Any:
        """Only the very first import compiles."""
        self._switch()
        try:
            return self._real_compile(*args, **kwargs)
        finally:
            self._since = time.process_time()

    def _switch(self) -> None:
        now = time.process_time()
        self._seconds[self._running[-1]] += now - self._since
        self._since = now

    def _importer(self, frame: FrameType | None) -> Importer:
        while frame is not None:
            if frame.f_code in _LOADERS:
                return str(frame.f_locals["name"])
            path = scratch.relative(frame.f_code.co_filename)
            if path:
                return path, frame.f_lineno
            frame = frame.f_back
        return _NOBODY


_LOADERS = (ImportLog._load.__code__, ImportLog._on_demand.__code__)


def is_library(name: str) -> bool:
    """Decided by the nearest package that is loaded. A folder with no `__init__.py` has only a `__path__`."""
    while name and not issubclass(type(sys.modules.get(name)), ModuleType):
        name = name.rpartition(".")[0]
    members = object.__getattribute__(sys.modules[name], "__dict__") if name else {}
    places = [members["__file__"]] if members.get("__file__") else getattr(members.get("__path__"), "_path", ())
    return not any(isinstance(place, str) and scratch.relative(f"{place}/.") is not None for place in places)
