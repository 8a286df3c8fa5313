"""Reads Connections, and keeps real values out of all that dagfix says."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from dagfix.errors import DagfixError
from dagfix.project.exports import read_export

_FIELDS = ("conn_type", "description", "host", "login", "password", "schema", "port", "extra")
_HIDDEN = "***"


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
    if entry.get("uri"):
        return {"uri": str(entry["uri"])}
    fields = {name: entry.get(name, entry.get(f"conn_{name}")) for name in _FIELDS}
    extra = entry.get("extra_dejson") or fields["extra"]
    fields["extra"] = json.dumps(extra, default=str) if isinstance(extra, dict) else extra
    given = {name: str(value) for name, value in fields.items() if value not in (None, "")}
    port = given.pop("port", "")
    return {"conn_type": "generic", **given, **({"port": int(port)} if port.isdecimal() else {})}


class Veil:
    """The real values that one DAG file has read.

    Code can turn a value into anything, so while there are any, no field's value and no exception's text is shown.
    Names, such as a task's id, are shown with the values cut out.
    """

    def __init__(self, values: Iterable[object] = ()) -> None:
        pieces = sorted({piece for value in values for piece in _pieces(value) if piece}, key=len, reverse=True)
        patterns = [re.escape(p) if len(p) > 3 else rf"(?<![a-z0-9]){re.escape(p)}(?![a-z0-9])" for p in pieces]
        self._pieces = pieces
        self.drawn = bool(pieces)
        self._pattern = re.compile("|".join(patterns), re.IGNORECASE)

    def __or__(self, other: "Veil") -> "Veil":
        return Veil([*self._pieces, *other._pieces])

    def hide(self, text: str) -> str:
        return self._pattern.sub(_HIDDEN, text) if self.drawn else text


def _pieces(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            if key != "conn_type":
                yield from _pieces(item)
    elif isinstance(value, list):
        for item in value:
            yield from _pieces(item)
    elif value is not None:
        text = str(value).strip()
        yield text
        with contextlib.suppress(ValueError):
            if text.startswith(("{", "[", '"')):
                yield from _pieces(json.loads(text))
            elif "://" in text:
                url = urlsplit(text)
                parts = (url.username, url.password, url.hostname, url.path.strip("/"))
                yield from (unquote(part) for part in parts if part)
                yield from (item for _, item in parse_qsl(url.query))
            else:
                yield from (item.strip() for item in text.split(","))
