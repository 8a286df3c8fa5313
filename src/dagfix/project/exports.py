"""Variables, from the files that `airflow variables export` writes and `import` reads.

No message here may quote a file's content: it holds secrets.
"""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.project.source import Source

_EXPORT_NAME = re.compile(r"(?i)(?:(?:.*[_.-])?(?:variables?|vars)(?:[_.-].*)?|airflow_settings)\.(?:json|ya?ml|env)")
_SURE_NAME = re.compile(r"(?i)(?:airflow[_-])?variables\.json")
_VARIABLE_KEY = re.compile(
    r"""(?:\bvar\.(?:value|json)\.(?!get\b)|(?:Variable|value|json)\.get\(\s*(?:key=)?["'])([\w-]+)"""
)


def may_be_export(name: str) -> bool:
    return _EXPORT_NAME.fullmatch(name) is not None


def read_variables(path: Path) -> dict[str, str]:
    """Each value as the string that Airflow would store."""
    document = read_export(path)
    astro = document.get("airflow")
    if path.stem == "airflow_settings" and isinstance(astro, dict):
        listed = astro.get("variables")
        entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
        document = {e["variable_name"]: e.get("variable_value") or "" for e in entries if e.get("variable_name")}
    return {str(key): _stored(value) for key, value in document.items()}


def read_export(path: Path) -> dict[object, object]:
    """A JSON, YAML or `KEY=value` file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.name.lower().endswith(".env"):
            document: object = _assignments(path, text)
        else:
            document = _yaml(path, text) if path.suffix.lower() in (".yaml", ".yml") else json.loads(text)
    except OSError as error:
        raise DagfixError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise DagfixError(f"{path} is not saved as UTF-8") from None
    except json.JSONDecodeError as error:
        raise DagfixError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise DagfixError(f"{path} holds a value that is too long, too deeply nested or not a real date") from None
    if not isinstance(document, dict):
        raise DagfixError(f"{path} is not an export: it should map each key to its value")
    return document


def shipped_variables(files: Iterable[Path], sources: Mapping[Path, Source]) -> tuple[dict[str, str], list[Path]]:
    """The values in the project's own exports, and those files. An export has the usual name, or a key in use.

    Where exports for several environments disagree, a value with Jinja wins: it is the one that a rewrite must respect.
    """
    candidates = [path for path in files if may_be_export(path.name)]
    named = _named_keys(sources.values()) if candidates else set()
    merged: dict[str, str] = {}
    exports = []
    for path in candidates:
        try:
            values = read_variables(path)
        except DagfixError:
            continue
        if not named.isdisjoint(values) or (values and _SURE_NAME.fullmatch(path.name)):
            exports.append(path)
            merged |= {key: value for key, value in values.items() if key not in merged or has_jinja(value)}
    return merged, exports


def has_jinja(value: str) -> bool:
    return "{{" in value or "{%" in value or "{#" in value


def _named_keys(sources: Iterable[Source]) -> set[str]:
    readers = (s.text for s in sources if s.path.suffix == ".py" and ("Variable" in s.text or "var." in s.text))
    return {key for text in readers for key in _VARIABLE_KEY.findall(text)}


def _stored(value: object) -> str:
    if isinstance(value, dict) and value.keys() == {"value", "description"}:
        value = value["value"]
    try:
        return value if isinstance(value, str) else json.dumps(value, indent=2, default=str)
    except (TypeError, ValueError):
        return str(value)


def _assignments(path: Path, text: str) -> dict[str, str]:
    values = {}
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            key, equals, value = line.partition("=")
            if not equals:
                raise DagfixError(f"{path}:{number}: expected KEY=value")
            values[key.strip()] = value
    return values


def _yaml(path: Path, text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise DagfixError(f"{path}:{mark.line + 1 if mark else 1}: not valid YAML") from None
