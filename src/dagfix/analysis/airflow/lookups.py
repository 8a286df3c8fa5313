"""Reads and writes of Airflow's Variables and Connections."""

import ast
from dataclasses import dataclass
from typing import Literal

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.flow.values import assigned_value, constant
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.tree import argument, call_of, last_name, parent, symbol_of

_WRITERS = ("set", "update", "delete", "setdefault")


@dataclass(frozen=True)
class Read:
    call: ast.Call
    kind: Literal["Variable", "Connection"]
    key: str | None
    """None if it is computed."""
    key_node: ast.expr | None
    default: ast.expr | None = None
    as_json: ast.expr | None = None

    @property
    def label(self) -> str:
        return f"{self.kind} {self.key!r}" if self.key is not None else f"a {self.kind} with a computed key"


def possible_reads(module: Module) -> list[ast.Call]:
    """A quick sieve by the method's name; `read_of` decides."""
    names = ("get", "get_connection", "get_connection_from_secrets")
    methods = [node for node in module.nodes(ast.Attribute) if node.attr in names and _starts_at_import(node)]
    return [call for method in methods for callee in (method, *_renamings(method)) if (call := call_of(callee))]


def _starts_at_import(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    symbol = symbol_of(node)
    return isinstance(node, ast.Name) and (
        symbol is None or any(isinstance(found, ast.alias) for found in symbol.bindings)
    )


def _renamings(method: ast.Attribute) -> list[ast.Name]:
    """The uses of `setting`, after `setting = Variable.get`."""
    statement = parent(method)
    symbol = symbol_of(statement.targets[0]) if isinstance(statement, ast.Assign) else None
    return symbol.uses if symbol else []


def _callee(call: ast.Call) -> ast.expr:
    return assigned_value(symbol_of(call.func)) or call.func


def read_of(names: Names, call: ast.Call) -> Read | None:
    name = airflow_name(names, callee) if last_name(callee := _callee(call)).startswith("get") else ""
    if name == "Variable.get":
        key = argument(call, 0, "key")
        default, as_json = argument(call, 1, "default_var", "default"), argument(call, 2, "deserialize_json")
        return Read(call, "Variable", _text(names, key), key, default, as_json)
    if name.endswith("Hook.get_connection") or name in ("Connection.get_connection_from_secrets", "Connection.get"):
        key = argument(call, 0, "conn_id")
        return Read(call, "Connection", _text(names, key), key)
    return None


def possible_writes(module: Module) -> list[ast.Call]:
    return [call for call in module.nodes(ast.Call) if last_name(_callee(call)) in _WRITERS]


def written_key(names: Names, call: ast.Call) -> ast.expr | None:
    """The key of a `Variable.set` or its like."""
    is_write = airflow_name(names, _callee(call)) in [f"Variable.{writer}" for writer in _WRITERS]
    return argument(call, 0, "key") if is_write else None


def _text(names: Names, node: ast.expr | None) -> str | None:
    value = constant(names, node)
    return value if isinstance(value, str) else None
