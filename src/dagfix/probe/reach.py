"""The project's functions that a task can call, and the values that they read from outside."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import sys
import types
from typing import Any, Iterator

from . import scratch
from .encode import Encoder, attributes, is_plain, is_the_projects
from .forks import Message
from .names import follow, globals_used

_CONTAINERS = (dict, list, tuple)
_MAX_DEPTH = 4


class Reach:
    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, _Walk]] = {}

    def of(self, starts: list[Any]) -> Message:
        """`reads` holds each value by a phrase that names it, and `code` each function's file and fingerprint."""
        found: Message = {"reads": {}, "code": {}}
        for start in starts:
            if id(start) not in self._known:
                self._known[id(start)] = start, _Walk(start)
            walk = self._known[id(start)][1]
            found["reads"].update(walk.reads)
            for name, versions in walk.code.items():
                found["code"][name] = sorted({*versions, *found["code"].get(name, ())})
        return found


class _Walk:
    def __init__(self, start: Any) -> None:
        self.reads: dict[str, str] = {}
        self.code: dict[str, set[tuple[str, str]]] = {}
        self._pending = [start]
        self._attribute_names: set[str] = set()
        self._members: list[tuple[str, str, Any, int]] = []
        """Attributes of the project's objects. One counts once a function is found that may read it."""
        seen = set()
        for item in self._pending:
            if id(item) not in seen:
                seen.add(id(item))
                self._visit(item)

    def _visit(self, item: Any) -> None:
        self._pending += _parts_of(item)
        if issubclass(type(item), type) and is_the_projects(item):
            own = (vars(base) for base in reversed(item.__mro__) if is_the_projects(base))
            held = {name: value for members in own for name, value in members.items() if not name.startswith("__")}
            self._members += [(f"{item.__name__}.{name}{{}}", name, value, 1) for name, value in held.items()]
        if type(item) is types.FunctionType and (file := scratch.relative(item.__code__.co_filename)):
            code = item.__code__
            self.code.setdefault(code.co_name, set()).add((file, _fingerprint(code)))
            self._attribute_names |= _names_in(code)
            for name, value in _read_by(item):
                self._read(f"{name}{{}} in {code.co_name}()", value, 0)
        while used := [member for member in self._members if member[1] in self._attribute_names]:
            self._members = [member for member in self._members if member[1] not in self._attribute_names]
            for phrase, _, value, depth in used:
                self._read(phrase, value, depth)

    def _read(self, phrase: str, value: Any, depth: int) -> None:
        """`{}` in the phrase is where a key or an attribute goes."""
        kind = type(value)
        is_code = issubclass(kind, (type, types.ModuleType)) or kind in (types.FunctionType, types.BuiltinFunctionType)
        head, _, tail = phrase.rpartition("{}")
        if is_plain(value) or (is_code and not is_the_projects(value)):
            self.reads[head + tail] = Encoder().encode(value)
        elif kind in _CONTAINERS and depth < _MAX_DEPTH:
            for key, item in value.items() if kind is dict else enumerate(value):
                self._read(f"{head}[{Encoder().encode(key)}]{{}}{tail}", item, depth + 1)
        elif not is_code and depth < _MAX_DEPTH and (kind is types.SimpleNamespace or is_the_projects(kind)):
            held = value._asdict() if hasattr(kind, "_asdict") else attributes(value)
            self._members += [(f"{head}.{name}{{}}{tail}", name, item, depth + 1) for name, item in held.items()]
        if not is_plain(value):
            self._pending.append(value)


def _names_in(code: types.CodeType) -> set[str]:
    return set(code.co_names).union(*map(_names_in, filter(inspect.iscode, code.co_consts)))


def _parts_of(item: Any) -> list[Any]:
    kind = type(item)
    if issubclass(kind, type):
        own = [base for base in item.__mro__ if scratch.file_of(sys.modules.get(base.__module__))]
        # A constructor has had its effect by now, and may pass a template on.
        return [member for base in own for name, member in vars(base).items() if name != "__init__"]
    if kind in (staticmethod, classmethod, types.MethodType):
        return [item.__func__]
    if kind in (property, functools.partial):
        return [item.fget if kind is property else item.func]
    if kind is types.FunctionType or kind.__name__ == "_lru_cache_wrapper":
        return [getattr(item, "__wrapped__", None)]
    return [kind] if scratch.file_of(sys.modules.get(kind.__module__)) else []


def _read_by(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    code = function.__code__
    for chain in globals_used(code)[0]:
        yield follow(chain, function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):
            yield name, cell.cell_contents
    defaults = zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()))
    for name, value in (*defaults, *(function.__kwdefaults__ or {}).items()):
        yield f"the default of {name}", value


def _fingerprint(code: types.CodeType) -> str:
    constants = [_fingerprint(c) if isinstance(c, types.CodeType) else Encoder().encode(c) for c in code.co_consts]
    return hashlib.sha256(repr((code.co_code, code.co_names, constants)).encode()).hexdigest()[:16]
