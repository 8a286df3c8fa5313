"""Reads the packages of `pyproject.toml`, `Pipfile`, `setup.cfg` and `setup.py`, and the lock files beside them."""

import ast
import configparser
import contextlib
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dagfix.evidence.environment.requirements import Packages, distribution, is_of_airflow, reading

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MANIFESTS = ("pyproject.toml", "Pipfile", "setup.cfg", "setup.py")
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock")
_Table = Mapping[str, Any]


def read_manifest(path: Path, packages: Packages, root: Path) -> None:
    """Adds to `packages`. A lock file may be in any folder up to `root`."""
    packages.files.append(path)
    with reading(path) as text:
        if path.name in ("setup.py", "setup.cfg"):
            lines = _setup_script(text) if path.suffix == ".py" else _setup_settings(text)
        else:
            document = tomllib.loads(text)
            lines = [*_standard(document), *_tables(document)]
            packages.pythons += _pythons(document)
    for line in lines:
        packages.add(line, path.parent)
    folders = [path.parent, *(folder for folder in path.parents if folder.is_relative_to(root))]
    lock = next((folder / name for folder in folders for name in _LOCKS if (folder / name).is_file()), None)
    if lines and lock and lock not in packages.files:
        packages.files.append(lock)
        packages.constraints += _locked(lock)


def _standard(document: _Table) -> Iterator[str]:
    """Of the optional groups, those that bring Airflow: projects keep there what their image already has."""
    project, uv = document.get("project", {}), document.get("tool", {}).get("uv", {})
    groups = [*project.get("optional-dependencies", {}).values(), *document.get("dependency-groups", {}).values()]
    optional = [[line for line in group if isinstance(line, str)] for group in groups]
    lines = [*project.get("dependencies", [])]
    if not any(map(is_of_airflow, lines)):
        lines += next((group for group in optional if any(map(is_of_airflow, group))), [])
    sources = {distribution(name): source for name, source in uv.get("sources", {}).items()}
    indexes = {index.get("name"): index["url"] for index in uv.get("index", [])}
    for line in lines:
        if distribution(line) != distribution(project.get("name", "")):
            yield from _from_source(line, _first(sources.get(distribution(line), {})), indexes)


def _tables(document: _Table) -> Iterator[str]:
    """Poetry and Pipenv give a table of names."""
    poetry = document.get("tool", {}).get("poetry", {})
    indexes = {source["name"]: source.get("url") for source in poetry.get("source", document.get("source", []))}
    table = document.get("packages") or poetry.get("dependencies", {})
    groups = [document.get("dev-packages", {}), poetry.get("dev-dependencies", {})]
    groups += [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    if not any(map(is_of_airflow, table)):
        table = next((group for group in groups if any(map(is_of_airflow, group))), {} if table else groups[0]) | table
    for name, entry in table.items():
        details = {"version": entry} if isinstance(entry, str) else _first(entry)
        extras = f"[{','.join(details['extras'])}]" if details.get("extras") else ""
        if name != "python":
            yield from _from_source(name + extras + _specifiers(details.get("version", "*")), details, indexes)


def _from_source(line: str, source: _Table, indexes: Mapping[str, str | None]) -> Iterator[str]:
    """A package that comes from elsewhere is never asked of the public index, where its name may be a stranger's."""
    if "git" in source:
        revision = next((f"@{source[key]}" for key in ("rev", "ref", "tag", "branch") if key in source), "")
        inside = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
        yield f"{distribution(line)} @ git+{source['git'].removeprefix('git+')}{revision}{inside}"
    elif location := source.get("url") or source.get("file"):
        yield f"{distribution(line)} @ {location}"
    elif "path" in source:
        yield f"./{source['path']}"
    elif "workspace" not in source:
        index = source.get("index") or source.get("source") or "pypi"
        if index.lower() != "pypi" and (url := indexes.get(index)):
            yield f"--extra-index-url {url}"
        yield line


def _first(entry: Any) -> _Table:
    """A list holds one entry for each platform or Python. The last is usually for the newest."""
    table: _Table = entry[-1] if isinstance(entry, list) else entry
    return table


def _specifiers(written: str) -> str:
    """Poetry's `^1.2`, `~1.2` and `1.2`, in the standard form."""
    short = re.fullmatch(r"([\^~]?)\s*(\d+(?:\.\d+)*)([\w.*]*)", written.strip())
    if short is None:
        return "" if re.search(r"^\*$|\||\^", written) else re.sub(r"(?<=\d) +(?=[<>!])", ",", written)
    operator, numbers = short[1], [int(number) for number in short[2].split(".")]
    if not operator:
        return f"=={short[2]}{short[3]}"
    fixed = numbers[:2] if operator == "~" else numbers[: next((i + 1 for i, n in enumerate(numbers) if n), None)]
    return f">={short[2]}{short[3]},=={'.'.join(map(str, fixed))}.*"


def _pythons(document: _Table) -> list[str]:
    poetry = document.get("tool", {}).get("poetry", {}).get("dependencies", {})
    pipenv = document.get("requires", {}).get("python_version")
    stated = (document.get("project", {}).get("requires-python"), _specifiers(poetry.get("python", "*")))
    return [*filter(None, stated), *([f"=={pipenv}.*"] if pipenv else [])]


def _setup_script(text: str) -> list[str]:
    """Only a list that is written out, since the script is never run."""
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.keyword) and node.arg == "install_requires" and isinstance(node.value, ast.List):
                return list(map(str, ast.literal_eval(node.value)))
    return []


def _setup_settings(text: str) -> list[str]:
    settings = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    with contextlib.suppress(configparser.Error):
        settings.read_string(text)
    return settings.get("options", "install_requires", fallback="").strip().splitlines()


def _locked(path: Path) -> list[str]:
    with reading(path) as text:
        if path.name == "Pipfile.lock":
            sections = json.loads(text)
            entries = [*(sections.get("develop", {}) | sections.get("default", {})).items()]
        else:
            entries = [(entry["name"], entry) for entry in tomllib.loads(text).get("package", [])]
        # A package may be locked once for each Python.
        counts = Counter(name for name, _ in entries)
        return [f"{name}=={it['version'].lstrip('=')}" for name, it in entries if "version" in it and counts[name] == 1]
