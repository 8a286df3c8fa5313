"""Reads the settings from `dagfix.toml`, or from `[tool.dagfix]` in `pyproject.toml`."""

import difflib
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from dagfix.errors import DagfixError
from dagfix.project.release import release
from dagfix.project.settings import Settings

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_DAGFIX_TABLE = re.compile(rb"^(?:\xef\xbb\xbf)?\s*\[\s*tool\s*\.\s*dagfix\s*[].]", re.MULTILINE)


def settings_file(folder: Path) -> Path | None:
    own, shared = folder / "dagfix.toml", folder / "pyproject.toml"
    try:
        if own.is_file():
            return own
        return shared if shared.is_file() and _DAGFIX_TABLE.search(shared.read_bytes()) else None
    except PermissionError:
        return None


def load_settings(root: Path) -> Settings:
    path = settings_file(root)
    if path is None:
        return Settings()
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise DagfixError(f"{path} cannot be read: {error}") from None
    tools = document.get("tool")
    table = tools["dagfix"] if isinstance(tools, dict) and isinstance(tools.get("dagfix"), dict) else document
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in _READERS:
            raise DagfixError(f"{path}: {unknown('setting', key, _READERS)}")
        try:
            values[key.replace("-", "_")] = _READERS[key](value)
        except DagfixError as error:
            raise DagfixError(f"{path}: {key}: {error}") from None
    for key in ("dag-folders", "import-roots"):
        for name in table.get(key, ()):
            if not (root / name).is_dir():
                raise DagfixError(f"{path}: {key}: {name!r} is not a folder")
    return Settings(**values)


def unknown(kind: str, given: str, known: Iterable[str]) -> str:
    """The message for a misspelt name."""
    names = list(known)
    nearest = difflib.get_close_matches(given.lower(), names, n=1, cutoff=0.5)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return f"unknown {kind} {given!r}; {hint}"


def parse_target(value: object) -> tuple[int, int]:
    if not isinstance(value, str):
        raise DagfixError('write the version in quotes, such as "2.10"')
    match = re.fullmatch(r"([23])\.(\d{1,2})(?:\.(\d{1,3}))?", value.strip())
    if match is None:
        raise DagfixError(f"{value!r} is not an Airflow version from 2.0 to 3.x, such as 2.10")
    return release(*match.groups())


def parse_source(value: str) -> tuple[int, int]:
    """What a project is upgraded from. The catalog begins with 1.10, which stands for all before it."""
    return (1, 10) if re.fullmatch(r"1\.\d{1,2}(\.\d{1,3})?", value.strip()) else parse_target(value)


def _strings(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise DagfixError('expected a list of strings, such as ["a", "b"]')
    return tuple(value)


def _string(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise DagfixError("expected a version or an interpreter's path, in quotes")
    return value


def _seconds(value: object) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise DagfixError("expected a whole number of seconds above 0, such as 3600")
    return value


_READERS: dict[str, Callable[[object], object]] = {
    "select": _strings,
    "ignore": _strings,
    "exclude": _strings,
    "target-version": parse_target,
    "dag-folders": _strings,
    "import-roots": _strings,
    "heavy-modules": _strings,
    "sensor-timeout": _seconds,
    "airflow": _string,
}
