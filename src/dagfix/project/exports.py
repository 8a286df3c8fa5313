"""Variables, from the files that `airflow variables export` writes and `import` reads, and from env files.

No message here may quote a file's content: it holds secrets.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from dagfix.errors import DagfixError
from dagfix.project.env_files import read_env_file
from dagfix.project.read_files import decoded, small_file
from dagfix.project.source import Source

_EXPORT_NAME = re.compile(r"(?i)(?:(?:.*[_.-])?(?:variables?|vars)(?:[_.-].*)?|airflow_settings)\.(?:json|ya?ml|env)")
_SURE_NAME = re.compile(r"(?i)(?:airflow[_-])?variables\.json")
_ENV_FILE = re.compile(r"(?i)\.env(?:\..*|rc)?|.*\.env")
_SAMPLE = re.compile(r"(?i)example|sample|template|dist\b")
_ENV_PREFIX = "AIRFLOW_VAR_"
_QUOTED_WORD = re.compile(r"""(?<=["'])[\w.-]+(?=["'])""")
_VARIABLE_KEY = re.compile(
    r"""(?:\bvar\.(?:value|json)\.(?!get\b)|(?:Variable|value|json)\.get\(\s*(?:key=)?["'])([\w-]+)"""
)


def may_be_export(name: str) -> bool:
    return bool(_EXPORT_NAME.fullmatch(name) or (_ENV_FILE.fullmatch(name) and not _SAMPLE.search(name)))


def read_variables(path: Path, sources: Collection[Source] = ()) -> dict[str, str]:
    """Each value as the string that Airflow would store. `sources` show how the keys of an env file are spelt."""
    if _sets_variables(path):
        return _from_environment(read_env_file(path), sources)
    document = read_export(path)
    astro = document.get("airflow")
    if path.stem == "airflow_settings" and isinstance(astro, dict):
        listed = astro.get("variables")
        entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
        document = {e["variable_name"]: e.get("variable_value") or "" for e in entries if e.get("variable_name")}
    return {str(key): _stored(value) for key, value in document.items()}


def _sets_variables(path: Path) -> bool:
    return bool(_ENV_FILE.fullmatch(path.name)) and _ENV_PREFIX in decoded(small_file(path))


def _from_environment(environment: Mapping[str, str], sources: Collection[Source]) -> dict[str, str]:
    """Airflow looks a key up in capitals, so one line serves every spelling of it."""
    values = {
        name.removeprefix(_ENV_PREFIX): text for name, text in environment.items() if name.startswith(_ENV_PREFIX)
    }
    words = {word for source in sources if source.path.suffix == ".py" for word in _QUOTED_WORD.findall(source.text)}
    spelt = {word: values[word.upper()] for word in sorted(words | _named_keys(sources)) if word.upper() in values}
    unseen = values.keys() - {word.upper() for word in spelt}
    return spelt | {key: values[name] for name in sorted(unseen) for key in (name, name.lower())}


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

    Where exports for several environments disagree, the value that a rewrite is likeliest to change wins.
    """
    candidates = [path for path in files if may_be_export(path.name)]
    candidates = [path for path in candidates if _EXPORT_NAME.fullmatch(path.name) or _sets_variables(path)]
    named = _named_keys(sources.values()) if candidates else set()
    merged: dict[str, str] = {}
    exports = []
    for path in candidates:
        try:
            values = read_variables(path, sources.values())
        except DagfixError:
            continue
        if not named.isdisjoint(values) or (values and (_SURE_NAME.fullmatch(path.name) or _sets_variables(path))):
            exports.append(path)
            merged |= {key: value for key, value in values.items() if _delicacy(value) > _delicacy(merged.get(key))}
    return merged, exports


def has_jinja(value: str) -> bool:
    return "{{" in value or "{%" in value or "{#" in value


def _delicacy(value: str | None) -> tuple[bool, ...]:
    """Rendering runs Jinja, drops a last newline, loads a file by its name, and may turn an empty text into None."""
    if value is None:
        return ()
    return has_jinja(value), value.endswith("\n"), re.search(r"\.[a-z]+$", value) is not None, not value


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
