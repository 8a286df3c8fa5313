"""Reads what a project needs installed beside Airflow."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from dagfix.errors import DagfixError
from dagfix.project.read_files import decoded

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_LISTS = ("requirements[-_]airflow.txt", "requirements.txt", "*/requirements.txt")
_MANIFESTS = ("pyproject.toml", "Pipfile")
_LOCKS = ("uv.lock", "poetry.lock", "Pipfile.lock")
_USUAL_FOLDERS = ("airflow", "dags", "src")
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(.+)")
_INDEX_OPTION = re.compile(r"(-i|--index-url|--extra-index-url)[\s=]")
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*\s*(\[[^\]]*\])?(?=\s*($|[<>=!~;@(]))")


def read_requirements(root: Path, given: Sequence[Path]) -> list[str]:
    """Lines for an installer. Local paths are left out: the project is loaded from a copy, never installed."""
    if given:
        return [line for path in given for line in _read(path, frozenset())]
    # A requirements.txt may hold only the tool that installs what the manifest names.
    listed = _first_found(root, _LISTS)
    named = set(map(distribution, listed))
    declared = [line for line in _first_found(root, _MANIFESTS) if distribution(line) not in named]
    versions = _locked_versions(root) if declared else {}
    return listed + [_pinned(line, versions.get(distribution(line))) for line in declared]


def without_version(line: str) -> str:
    """The package and its extras, with any marker. An index option or a URL stays as it is."""
    name = _NAME.match(line)
    if name is None or "@" in line:
        return line
    _, separator, marker = line.partition(";")
    return name.group().strip() + separator + marker


def is_index_option(line: str) -> bool:
    return _INDEX_OPTION.match(line) is not None


def package_name(line: str) -> str:
    """Never more of a URL than its last part, since it may hold a token."""
    name = _NAME.match(line)
    return name.group().strip() if name else re.split(r"[@#?]", urlsplit(line).path)[0].rpartition("/")[2]


def distribution(line: str) -> str:
    """The one spelling of a package's name, without its extras."""
    return re.sub(r"[-_.]+", "-", package_name(line).partition("[")[0].strip().lower())


def _pinned(line: str, version: str | None) -> str:
    if version is None or "@" in line:
        return line
    name, separator, marker = without_version(line).partition(";")
    return f"{name}=={version}{separator}{marker}"


def _locked_versions(root: Path) -> dict[str, str]:
    """What the project runs with, where its manifest gives only a range."""
    path = next((root / name for name in _LOCKS if (root / name).is_file()), None)
    if path is None:
        return {}
    with _reading(path) as text:
        if path.name == "Pipfile.lock":
            sections = json.loads(text)
            entries = sections.get("develop", {}) | sections.get("default", {})
        else:
            entries = {entry["name"]: entry for entry in tomllib.loads(text).get("package", [])}
    versions = {name: entry["version"] for name, entry in entries.items() if "version" in entry}
    return {distribution(name): version.removeprefix("==") for name, version in versions.items()}


def _first_found(root: Path, patterns: Sequence[str]) -> list[str]:
    for pattern in patterns:
        for path in sorted(root.glob(pattern)):
            if (path.parent == root or path.parent.name in _USUAL_FOLDERS) and (lines := [*_read(path, frozenset())]):
                return lines
    return []


@contextmanager
def _reading(path: Path) -> Iterator[str]:
    try:
        yield decoded(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DagfixError(f"Cannot read the requirements in {path}: {error}") from None


def _read(path: Path, including: frozenset[Path]) -> Iterator[str]:
    with _reading(path) as text:
        lines = _from_toml(text) if path.suffix == ".toml" or path.name == "Pipfile" else _from_text(text)
    for line in lines:
        if included := _INCLUDE.fullmatch(line):
            other = (path.parent / included[1]).resolve()
            if other not in including:
                yield from _read(other, including | {other})
        elif is_index_option(line) or line.startswith("git+") or (_NAME.match(line) and "file:" not in line):
            yield line


def _from_text(text: str) -> list[str]:
    lines = re.sub(r"\\\r?\n", " ", text).splitlines()
    return [re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip() for line in lines]


def _from_toml(text: str) -> list[str]:
    document = tomllib.loads(text)
    poetry = document.get("tool", {}).get("poetry", {}).get("dependencies", {})
    table = document.get("packages") or document.get("dev-packages") or poetry
    lines = list(document.get("project", {}).get("dependencies", []))
    for name, entry in table.items():
        details = entry if isinstance(entry, dict) else {"version": entry}
        if name != "python" and "path" not in details:
            extras = f"[{','.join(details['extras'])}]" if details.get("extras") else ""
            pin = re.fullmatch(r"(?:==)?(\d[\w.]*)", str(details.get("version")))
            lines.append(name + extras + (f"=={pin[1]}" if pin else ""))
    return lines
