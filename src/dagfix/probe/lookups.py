"""Answers Variables, Connections and missing environment variables, and notes what was asked.

The answers come from inside Airflow's own secrets backends, so all code above them runs as it does in production.
"""

from __future__ import annotations

import functools
import json
import os
import sys
from typing import Any, Callable

from . import placeholders, scratch
from .airflow_api import find, is_airflow_2

_MAY_FIND_NOTHING = ("get", "getenv", "__contains__")
_LIBRARY_DEPTH = 6

_variables: dict[str, str] = {}
_connections: dict[str, Any] = {}
_environment: set[str] = set()
_set_by_the_file: dict[str, str] = {}
_is_blind = _is_loading = False
_defaults: list[list[Any]] = [[]]
"""For each call in progress: its default, if it has one."""

asked: list[tuple[str, str, str]] = []
"""Kind, key and how it was answered: "value", "default", "placeholder", or "set" by the file itself."""
unset: dict[str, str] = {}
"""By the placeholder that it would get: each key that was left unset, and the default taken if that is text."""
as_if_set: set[str] = set()
"""Variables that get a placeholder even where the call has a default."""
listeners: list[Callable[[str, str], None]] = []
"""Each hears the kind and key of every look-up, while it is made."""


def install(variables: dict[str, str], connections: dict[str, Any], given: dict[str, str]) -> None:
    _variables.update(variables)
    _connections.update(connections)
    placeholders.let_json_decode_them()
    metastore = find("airflow.secrets.metastore:MetastoreBackend")
    environment = find("airflow.secrets.environment_variables:EnvironmentVariablesBackend")
    # Airflow 2 asks the database last, and that query is part of the parse time. Airflow 3 has none to ask.
    last = metastore if is_airflow_2() else environment
    last.get_variable = _falling_back(last.get_variable, _variable)
    last.get_connection = _falling_back(last.get_connection, _connection)
    _note_default(find("airflow.models.variable:Variable"), "default_var")
    if not is_airflow_2():
        metastore.get_variable = metastore.get_connection = lambda *args, **kwargs: None
        _note_default(find("airflow.sdk:Variable"), "default")
        _note_default(find("airflow.sdk.execution_time.context:VariableAccessor"), "default")
        for variable in (find("airflow.models.variable:Variable"), find("airflow.sdk:Variable")):
            variable.set = staticmethod(_set_variable)
    for connection in (find("airflow.models.connection:Connection"), find("airflow.sdk:Connection")):
        if connection:
            connection.extra_dejson = _with_placeholder_extras(connection.extra_dejson)
    _environment.update(given)
    _fill_the_environment()


def begin_load(blind: bool) -> None:
    """A blind load gets a placeholder for every real value."""
    global _is_blind, _is_loading
    _is_blind, _is_loading = _is_blind or blind, True


def _note(kind: str, key: str, how: str, name: str = "") -> None:
    asked.append((kind, key, how))
    if name:
        placeholders.read.setdefault(
            name, (kind, key, how if placeholders.guesses.get(name, name) == name else "value")
        )
    for listener in listeners:
        listener(kind, key)


def _falling_back(method: Callable[..., Any], answer: Callable[[Any], Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def look_up(self: Any, *args: Any, **kwargs: Any) -> Any:
        found = method(self, *args, **kwargs)
        return answer(args[0] if args else kwargs.get("key", kwargs.get("conn_id"))) if found is None else found

    return look_up


def _note_default(owner: Any, parameter: str) -> None:
    declared = vars(owner)["get"]
    function = getattr(declared, "__func__", declared)

    @functools.wraps(function)
    def get(*args: Any, **kwargs: Any) -> Any:
        key = str(args[1] if len(args) > 1 else kwargs.get("key"))
        if f"AIRFLOW_VAR_{key.upper()}" in _environment:
            placeholders.read.setdefault(placeholders.name_for(key), ("variable", key, "value"))
        _defaults.append([kwargs[parameter]] if parameter in kwargs else list(args[2:3]))
        try:
            return function(*args, **kwargs)
        except ImportError as error:
            # Airflow 3.0 asks a supervisor for what no backend has, and here there is none.
            if "SUPERVISOR_COMMS" in str(error) and _defaults[-1]:
                return _defaults[-1][0]
            raise
        finally:
            _defaults.pop()

    owner.get = classmethod(get) if isinstance(declared, classmethod) else get


def _variable(key: str) -> Any:
    key = str(key)
    name, default = placeholders.name_for(key), _defaults[-1]
    is_guessed = name in placeholders.guesses
    if key in _set_by_the_file or (key in _variables and not (_is_blind or is_guessed)):
        _note("variable", key, "set" if key in _set_by_the_file else "value", name)
        return _set_by_the_file.get(key, _variables.get(key))
    has_value = key in _variables or f"AIRFLOW_VAR_{key.upper()}" in _environment
    if default and not (has_value or is_guessed or key in as_if_set):
        _note("variable", key, "default", name)
        unset[name] = default[0] if isinstance(default[0], str) else ""
        return None
    _note("variable", key, "placeholder", name)
    return placeholders.make(name)


def _set_variable(key: str, value: Any, description: Any = None, serialize_json: bool = False, **_: Any) -> None:
    _set_by_the_file[key] = json.dumps(value) if serialize_json else str(value)


def _connection(conn_id: str) -> Any:
    connection, given = find("airflow.models.connection:Connection"), not _is_blind and _connections.get(conn_id)
    name = placeholders.name_for(f"conn_{conn_id}")
    _note("connection", str(conn_id), "value" if given else "placeholder", name)
    if given:
        return connection(conn_id=conn_id, **given)
    fields = {field: str(placeholders.make(f"{name}_{field}")) for field in ("schema", "password", "login", "host")}
    return connection(conn_id=conn_id, conn_type="generic", port=1000 + int(placeholders.Text(name)), **fields)


def _with_placeholder_extras(real: property) -> property:
    def extra_dejson(self: Any) -> Any:
        name = placeholders.name_for(f"conn_{self.conn_id}")
        is_placeholder = self.login == f"{name}_login"
        # Airflow's own hooks do best with no extras at all.
        if is_placeholder and not sys._getframe(1).f_globals.get("__name__", "").startswith("airflow."):
            return placeholders.make(f"{name}_extra", placeholders.Json)
        return real.__get__(self)

    return property(extra_dejson)


def _fill_the_environment() -> None:
    """For the project's own `os.environ[key]`. Its `os.getenv` finds nothing, unless the file cannot load so."""
    environ: Any = type(os.environ)
    get_item = environ.__getitem__

    def get_or_stand_in(self: Any, key: str) -> Any:
        caller = frame = sys._getframe(1)
        while (
            frame.f_back
            and frame.f_code.co_name in _MAY_FIND_NOTHING
            and not scratch.relative(frame.f_code.co_filename)
        ):
            frame = frame.f_back
        # A library that is asked for a key, as python-decouple is, reads it on the project's behalf.
        is_direct = bool(scratch.relative(frame.f_code.co_filename))
        if not isinstance(key, str) or not (is_direct or key in _environment or _is_loading):
            return get_item(self, key)
        name = placeholders.name_for(f"env_{key}")
        is_real = key in _environment and (_is_loading or scratch.site_of(caller))
        if name not in placeholders.guesses and not (is_real and _is_withheld(key)):
            try:
                value = get_item(self, key)
            except KeyError:
                if not is_direct:
                    _note_for_a_library(key, name, caller)
                    raise
                if frame is not caller:
                    unset[name] = ""
                    placeholders.read.setdefault(name, ("environment", key, "default"))
                    raise
            else:
                if is_real:
                    _note("environment", key, "value", name if is_direct else "")
                return value
        elif not is_direct and name not in placeholders.guesses:
            raise KeyError(key)
        _note("environment", key, "placeholder", name)
        return placeholders.make(name)

    environ.__getitem__ = get_or_stand_in


def _is_withheld(key: str) -> bool:
    """A Variable in the environment gives way to a guess, as any other does."""
    variable = placeholders.name_for(key[len("AIRFLOW_VAR_") :]).upper()
    return _is_blind or (key.startswith("AIRFLOW_VAR_") and variable in map(str.upper, placeholders.guesses))


def _note_for_a_library(key: str, name: str, frame: Any) -> None:
    """If the project's line that led here names the key."""
    for _ in range(_LIBRARY_DEPTH):
        if frame and scratch.relative(frame.f_code.co_filename):
            if key in frame.f_code.co_consts:
                placeholders.read.setdefault(name, ("environment", key, "default"))
            return
        frame = frame and frame.f_back
