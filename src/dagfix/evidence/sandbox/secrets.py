"""Reads an export of Connections."""

import contextlib
import json
from pathlib import Path
from typing import Any

from dagfix.errors import DagfixError
from dagfix.project.exports import read_export

_FIELDS = ("conn_type", "description", "host", "login", "password", "schema", "port", "extra")


def read_connections(path: Path) -> dict[str, dict[str, Any]]:
    """For each id, the arguments of Airflow's `Connection`, from what `airflow connections export` writes."""
    document = read_export(path)
    if isinstance(astro := document.get("airflow"), dict) and isinstance(astro.get("connections"), list):
        listed = [entry for entry in astro["connections"] if isinstance(entry, dict) and entry.get("conn_id")]
        document = {entry["conn_id"]: entry for entry in listed}
    return {str(conn_id): _arguments(path, conn_id, entry) for conn_id, entry in document.items()}


def _arguments(path: Path, conn_id: object, entry: object) -> dict[str, Any]:
    if isinstance(entry, str) and entry.lstrip().startswith("{"):
        with contextlib.suppress(ValueError):
            entry = json.loads(entry)
    if isinstance(entry, str) and "://" in entry:
        return {"uri": entry.strip()}
    if not isinstance(entry, dict):
        raise DagfixError(f"{path}: the Connection {conn_id} is neither a URI nor a set of fields")
    if uri := entry.get("uri") or entry.get("conn_uri"):
        return {"uri": str(uri)}
    fields = {name: entry.get(name, entry.get(f"conn_{name}")) for name in _FIELDS}
    extra = entry.get("extra_dejson") or fields["extra"]
    fields["extra"] = json.dumps(extra, default=str) if isinstance(extra, dict) else extra
    given = {name: str(value) for name, value in fields.items() if value not in (None, "")}
    port = given.pop("port", "").strip().removesuffix(".0")
    if port and not port.isdecimal():
        raise DagfixError(f"{path}: the port of the Connection {conn_id} is not a whole number")
    return {"conn_type": "generic", **given, **({"port": int(port)} if port else {})}
