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

_variables: dict[str, str] = {}
_connections: dict[str, Any] = {}
_defaults: list[list[Any]] = [[]]
"""For each call in progress: its default, if it has one."""

asked: list[tuple[str, str, str]] = []
"""Kind, key and how it was answered: "value", "default" or "placeholder"."""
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
    _fill_the_environment(given)


def _note(kind: str, key: str, how: str) -> None:
    asked.append((kind, key, how))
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
    if key in _variables:
        _note("variable", key, "value")
        return _variables[key]
    if default and key not in as_if_set and name not in placeholders.guesses:
        _note("variable", key, "default")
        unset[name] = default[0] if isinstance(default[0], str) else ""
        return None
    _note("variable", key, "placeholder")
    return placeholders.make(name)


def _set_variable(key: str, value: Any, description: Any = None, serialize_json: bool = False, **_: Any) -> None:
    _variables[key] = json.dumps(value) if serialize_json else str(value)


def _connection(conn_id: str) -> Any:
    connection, given = find("airflow.models.connection:Connection"), _connections.get(conn_id)
    _note("connection", str(conn_id), "value" if given else "placeholder")
    if given:
        return connection(conn_id=conn_id, **given)
    name = placeholders.name_for(f"conn_{conn_id}")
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


def _fill_the_environment(given: dict[str, str]) -> None:
    """For the project's own `os.environ[key]`. Its `os.getenv` finds nothing, unless the file cannot load so."""
    environ: Any = type(os.environ)
    get_item = environ.__getitem__

    def get_or_stand_in(self: Any, key: str) -> Any:
        try:
            if key in given:
                _note("environment", key, "value")
            return get_item(self, key)
        except KeyError:
            caller = frame = sys._getframe(1)
            while frame.f_back and frame.f_code.co_name in ("get", "getenv"):
                frame = frame.f_back
            if not scratch.relative(frame.f_code.co_filename):
                raise
            name = placeholders.name_for(f"env_{key}")
            if not scratch.relative(caller.f_code.co_filename) and name not in placeholders.guesses:
                unset[name] = ""
                raise
        _note("environment", key, "placeholder")
        return placeholders.make(name)

    environ.__getitem__ = get_or_stand_in
