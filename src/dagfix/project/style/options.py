"""Finds a tool's options: in the nearest file that has a section for it, and in its pre-commit hook."""

import configparser
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_SHORT_FLAGS = {
    "-l": "line_length",
    "-w": "line_length",
    "-m": "multi_line_output",
    "-d": "disable",
    "-S": "skip_string_normalization",
    "-C": "skip_magic_trailing_comma",
    "--sl": "force_single_line",
    "--force-single-line-imports": "force_single_line",
    "--multi-line": "multi_line_output",
    "--trailing-comma": "include_trailing_comma",
    "--project": "known_first_party",
    "--thirdparty": "known_third_party",
    **dict.fromkeys(("--rcfile", "--settings-path", "--settings-file", "--sp"), "config"),
}


@dataclass(frozen=True)
class Options:
    """Keys have `_` for `-`. A value of the wrong type counts as not given: the tool will say so itself."""

    folder: Path
    """To which its paths are relative."""
    values: Mapping[str, Any] = field(default_factory=dict)
    from_hook: Mapping[str, Any] = field(default_factory=dict)
    file: Path | None = None

    def get(self, key: str) -> Any:
        return self.from_hook.get(key, self.values.get(key))

    def number(self, key: str, default: int) -> int:
        text = str(self.get(key)).strip()
        return int(text) if re.fullmatch(r"-?[0-9]{1,6}", text) else default

    def flag(self, key: str, default: bool = False) -> bool:
        return default if self.get(key) is None else str(self.get(key)).lower() in ("true", "1", "yes", "on")

    def words(self, *keys: str) -> list[str]:
        return [word for key in keys for word in words_in(self.get(key))]

    def table(self, key: str) -> "Options":
        return Options(self.folder, normalized(self.values.get(key)))

    def matches(self, path: Path, patterns: Sequence[str]) -> bool:
        """A pattern may name the file or a folder around it, by its name or from the options' folder."""
        if not path.is_relative_to(self.folder):
            return False
        relative = path.relative_to(self.folder)
        names = [text for part in (relative, *relative.parents[:-1]) for text in (part.as_posix(), part.name)]
        cleaned = [pattern.removeprefix("./").rstrip("/") for pattern in patterns]
        cleaned += [pattern.replace("**/", "") for pattern in cleaned]
        return any(fnmatch(name, pattern) for pattern in cleaned for name in names)


def words_in(value: Any) -> list[str]:
    parts = value if isinstance(value, list) else [value]
    return [word for part in parts if isinstance(part, str) for word in re.findall(r"[^\s,]+", part)]


def normalized(table: Any) -> dict[str, Any]:
    return {str(key).replace("-", "_"): value for key, value in table.items()} if isinstance(table, dict) else {}


class ConfigFiles:
    """Those of one project. Each is read once, and none is run."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._documents: dict[Path, Mapping[str, Any]] = {}

    def folders(self, path: Path) -> list[Path]:
        """From the file's own up to the root."""
        return [folder for folder in path.parents if folder.is_relative_to(self.root)]

    def options(self, path: Path, hook_ids: Sequence[str], places: Mapping[str, Sequence[str]]) -> Options | None:
        """`places` maps a file's name to the sections that may be the tool's. None if the project does not use it."""
        hook = self.hook(path, hook_ids)
        named = [self.root / name for name in words_in((hook or {}).get("config"))]
        nearest = (folder / name for folder in self.folders(path) for name in places)
        for file in (*named, *nearest):
            sections = places.get(file.name) or [section for listed in places.values() for section in listed]
            found = [values for section in sections if (values := self.section(file, section)) is not None]
            if found:
                return Options(file.parent, found[0], hook or {}, file)
        return None if hook is None else Options(self.root, {}, hook)

    def section(self, file: Path, name: str) -> dict[str, Any] | None:
        """A name that ends in `*` joins all the sections that start so. The empty name is the whole file."""
        document = self._document(file)
        if not name:
            return normalized(document) if file.is_file() else None
        if file.suffix != ".toml":
            tables = [table for title, table in document.items() if fnmatch(title.lower(), name)]
            return {key: value for table in tables for key, value in normalized(table).items()} if tables else None
        table: Any = document
        for part in name.removesuffix("*").split("."):
            table = table.get(part) if isinstance(table, dict) else None
        if not isinstance(table, dict):
            return None
        inner = table.values() if name.endswith("*") else ()
        return {key: value for one in (table, *inner) for key, value in normalized(one).items()}

    def hook(self, path: Path, ids: Sequence[str]) -> dict[str, Any] | None:
        """The arguments of the first of these pre-commit hooks that runs on the file."""
        config = self._document(self.root / ".pre-commit-config.yaml")
        relative = path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.name
        for hook in (hook for repo in _tables(config.get("repos")) for hook in _tables(repo.get("hooks"))):
            if hook.get("id") in ids and _covers(config, relative) and _covers(hook, relative):
                listed = hook.get("args")
                given = [*str(hook.get("entry", "")).split(), *map(str, listed if isinstance(listed, list) else ())]
                return dict(_arguments(given)) | {"plugins": hook.get("additional_dependencies")}
        return None

    def _document(self, file: Path) -> Mapping[str, Any]:
        if file not in self._documents:
            self._documents[file] = _read(file) if file.is_file() else {}
        return self._documents[file]


def _read(file: Path) -> Mapping[str, Any]:
    """Nothing, for a file that its tool could not read either."""
    import yaml

    try:
        text = file.read_text(encoding="utf-8-sig")
        if file.suffix == ".toml":
            return tomllib.loads(text)
        if file.suffix == ".yaml":
            return document if isinstance(document := yaml.safe_load(text), dict) else {}
        parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#", ";"), allow_no_value=True)
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser.sections()}
    except (OSError, ValueError, AttributeError, RecursionError, configparser.Error, yaml.YAMLError):
        return {}


def _tables(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _covers(table: Mapping[str, Any], relative: str) -> bool:
    try:
        return bool(re.search(table.get("files", ""), relative)) and not re.search(table.get("exclude", "^$"), relative)
    except (re.error, TypeError):
        return True


def _arguments(given: Sequence[str]) -> Iterator[tuple[str, str]]:
    for word, following in zip(given, [*given[1:], "-"], strict=False):
        if word.startswith("-"):
            flag, value = re.split(r"[= ]|$", word, maxsplit=1)
            key = _SHORT_FLAGS.get(flag, flag.lstrip("-").replace("-", "_"))
            yield key, value or ("true" if following.startswith("-") else following)
