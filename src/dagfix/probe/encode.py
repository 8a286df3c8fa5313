"""Writes any value as text that is equal for two values if they are, in type too, whichever process holds them."""

from __future__ import annotations

import datetime
import decimal
import enum
import functools
import hashlib
import inspect
import logging
import pathlib
import re
import sys
import types
from collections.abc import Mapping
from typing import Any

from . import scratch
from .placeholders import Json

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_SELF_DESCRIBING = (
    type(None),
    int,
    float,
    bytes,
    range,
    datetime.date,
    datetime.time,
    datetime.timedelta,
    datetime.tzinfo,
    decimal.Decimal,
    enum.Enum,
    pathlib.PurePath,
    re.Pattern,
    logging.Logger,
)
_MAX_OBJECT_DEPTH, _MOST_OBJECTS = 8, 2_000
# Characters. Each task may hold a whole catalog, so the rest of so long an object is compared by its digest.
_LONGEST, _KEPT_OF_LONG = 10_000, 1_000

# Thousands of tasks may hold one large object. A text that was cut short deep inside depends on the way there.
_known: dict[tuple[int, int, bool], tuple[Any, str, list[Any]]] = {}


def task_reference(dag_id: object, task_id: object) -> str:
    """The proof finds these, to follow a task that a migration has renamed."""
    return f"<task {dag_id}.{task_id}>"


def attributes(value: Any) -> dict[str, Any]:
    declared = [vars(kind).get("__slots__", ()) for kind in type(value).__mro__]
    slots = [name for names in declared for name in ([names] if isinstance(names, str) else names)]
    found = dict(getattr(value, "__dict__", {}))
    for name in slots:
        try:
            found[name] = object.__getattribute__(value, name)
        except AttributeError:
            continue
    return {name: item for name, item in found.items() if not str(name).startswith("__")}


def is_plain(value: Any, depth: int = 0) -> bool:
    """Data, as opposed to behaviour."""
    if type(value) in (list, tuple, set, frozenset, dict):
        items = value.values() if isinstance(value, dict) else value
        return depth < 10 and all(is_plain(item, depth + 1) for item in items)
    return issubclass(type(value), (str, *_SELF_DESCRIBING))


def is_the_projects(code: Any) -> bool:
    """Of a function, a class or a module."""
    if type(code) is types.FunctionType:
        return bool(scratch.relative(getattr(inspect.unwrap(code), "__code__", code.__code__).co_filename))
    module = code if isinstance(code, types.ModuleType) else sys.modules.get(getattr(code, "__module__", None) or "")
    return bool(scratch.file_of(module))


def _full_name(code: Any) -> str:
    """The project's own code may move to another module, and Airflow's does so between versions."""
    if isinstance(code, types.ModuleType):
        module, _, name = code.__name__.rpartition(".")
    else:
        module = getattr(code, "__module__", None) or ""
        name = getattr(code, "__qualname__", code.__name__).rpartition("<locals>.")[2]
    if is_the_projects(code):
        return name
    parts = ["airflow"] if module.partition(".")[0] == "airflow" else module.split(".")
    public = [part for part in parts[1:] if not part.startswith("_")]
    return ".".join(filter(None, [parts[0], *public, name]))


class Encoder:
    def __init__(self) -> None:
        self.code: list[Any] = []
        """The functions and classes met on the way."""
        self.marks_json = False
        """Whether a JSON placeholder differs from its text, as a real value would unless it is a string."""
        self._open: set[int] = set()
        self._objects_left = self._cuts = 0

    def encode(self, value: Any, depth: int = 0) -> str:
        kind = type(value)
        if kind is Json and self.marks_json:
            return f"json({str.__repr__(value)})"
        if issubclass(kind, str):
            # Airflow takes "all_done" and TriggerRule.ALL_DONE alike.
            return str.__repr__(value)
        if kind is re.Pattern:  # its repr is cut short
            return f"re({value.pattern!r}, {value.flags})"
        if issubclass(kind, _SELF_DESCRIBING):
            return _ADDRESS.sub("", repr(value))
        if id(value) in self._open:
            self._cuts += 1
            return "..."
        self._open.add(id(value))
        try:
            return self._container(value, depth) or self._named(value, depth) or self._object(value, depth)
        except Exception:
            return f"<{kind.__name__}>"
        finally:
            self._open.discard(id(value))

    def _container(self, value: Any, depth: int) -> str | None:
        kind = type(value)
        name = "" if kind in (list, dict) else kind.__name__
        if issubclass(kind, (list, tuple)):
            return f"{name}[{', '.join(self.encode(item, depth) for item in value)}]"
        if issubclass(kind, (set, frozenset)):
            return f"{name}{{{', '.join(sorted(self.encode(item, depth) for item in value))}}}"
        if issubclass(kind, dict):
            pairs = (f"{self.encode(key, depth)}: {self.encode(item, depth)}" for key, item in dict.items(value))
            return f"{name}{{{', '.join(sorted(pairs))}}}"
        return None

    def _named(self, value: Any, depth: int) -> str | None:
        """What is compared by name, since it is compared in its own right or cannot be."""
        kind = type(value)
        ancestors = {base.__name__ for base in kind.__mro__ if str(base.__module__).startswith("airflow.")}
        if ancestors & {"BaseOperator", "MappedOperator"}:
            return task_reference(value.dag_id, value.task_id)
        if ancestors & {"DAG", "TaskGroup"}:
            return "<DAG>" if "DAG" in ancestors else "<TaskGroup>"
        if "ParamsDict" in ancestors and isinstance(value, Mapping):
            return self.encode(next(item for item in attributes(value).values() if isinstance(item, dict)), depth)
        if kind is functools.partial:
            return f"partial({self.encode([value.func, value.args, value.keywords], depth)})"
        if kind is types.MethodType:
            return f"{self.encode(value.__self__, depth)}.{self.encode(value.__func__, depth)}"
        # isinstance sees through a lazy proxy, in which a virtualenv operator holds its pickling module.
        if isinstance(value, (type, types.ModuleType)) or inspect.isroutine(value):
            self.code.append(value)
            return f"<{_full_name(value)}>"
        return None

    def _object(self, value: Any, depth: int) -> str:
        self.code.append(type(value))
        fields = attributes(value)
        if not fields:
            return _ADDRESS.sub("", repr(value))
        known = _known.get((id(value), depth, self.marks_json))
        if known:
            self.code += known[2]
            return known[1]
        self._objects_left = self._objects_left - 1 if depth else _MOST_OBJECTS
        # The state of a database row leads to all of Airflow's tables.
        if depth >= _MAX_OBJECT_DEPTH or self._objects_left <= 0 or type(value).__module__.startswith("sqlalchemy.orm"):
            self._cuts += not type(value).__module__.startswith("sqlalchemy.orm")
            return f"<{type(value).__name__}>"
        cuts, code_before = self._cuts, len(self.code)
        inner = ", ".join(f"{name}={self.encode(fields[name], depth + 1)}" for name in sorted(fields, key=str))
        if len(inner) > _LONGEST and "<task " not in inner:
            inner = f"{inner[:_KEPT_OF_LONG]}... {hashlib.sha256(inner.encode(errors='backslashreplace')).hexdigest()}"
        text = f"{type(value).__name__}({inner})"
        if self._cuts == cuts or not depth:
            code = list({id(one): one for one in self.code[code_before:]}.values())
            _known[id(value), depth, self.marks_json] = value, text, code
        return text
