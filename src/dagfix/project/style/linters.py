"""Which rules of ruff, flake8 and pylint are on for a file, by their settings alone."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dagfix.project.style.options import ConfigFiles, Options, normalized, words_in

# What every version of ruff checks by default. An installed one is asked about the rest.
_RUFF_DEFAULTS = ("E4", "E7", "E9", "F")
_FLAKE8_DEFAULTS = ("E", "F", "W")
_FLAKE8_PLUGINS = {"D": "flake8-docstrings", "N": "pep8-naming", "ANN": "flake8-annotations"}
_MAX_EXTENDS = 10


@dataclass(frozen=True)
class CodeLinter:
    """ruff or flake8: rules have codes, and the longest prefix decides."""

    options: Options
    line_limit: int
    selected: Sequence[str]
    ignored: Sequence[str]
    ignored_here: Sequence[str]

    def is_on(self, code: str) -> bool:
        return not _longest(self.ignored_here, code) and _longest(self.selected, code) > _longest(self.ignored, code)


def _longest(prefixes: Iterable[str], code: str) -> int:
    """`PL` covers `PLC0415`, but `A` does not cover `ANN201`."""
    fitting = (one for one in prefixes if re.match(re.escape(one) + (r"\D?" if one == "PL" else "") + r"\d*$", code))
    return max((1 + len(one) for one in fitting), default=int("ALL" in prefixes))


@dataclass(frozen=True)
class Pylint:
    options: Options
    line_limit: int

    def is_on(self, name: str, code: str) -> bool:
        spellings = {name, code, code[0], "all"} | ({"missing-docstring", "C0111"} if "docstring" in name else set())
        sources = self.options.values, self.options.from_hook
        disabled, enabled = (
            {word for one in sources for word in words_in(one.get(key))} for key in ("disable", "enable")
        )
        if self.options.flag("errors_only"):
            return False
        return not spellings & disabled or bool((spellings - {"all"}) & enabled)


def ruff_options(files: ConfigFiles, path: Path) -> Options | None:
    """With those of the files that it extends, and the `lint` table's at the top, where they once stood."""
    places = {".ruff.toml": [""], "ruff.toml": [""], "pyproject.toml": ["tool.ruff"]}
    options = files.options(path, ("ruff", "ruff-check", "ruff-format"), places)
    if options is None:
        return None
    values: dict[str, Any] = {}
    own, folder = dict(options.values), options.folder
    for _ in range(_MAX_EXTENDS):
        own |= normalized(own.get("lint"))
        for key in ("ignore", "extend_select", "extend_ignore") if "select" not in values else ():
            values[key] = words_in(own.get(key)) + values.get(key, [])
        values = own | values
        if not isinstance(own.get("extend"), str):
            break
        base = folder / own["extend"]
        own, folder = files.section(base, "tool.ruff" if base.name == "pyproject.toml" else "") or {}, base.parent
    options = replace(options, values=values)
    return None if options.matches(path, options.words("exclude", "extend_exclude")) else options


def ruff_linter(options: Options, path: Path) -> CodeLinter:
    per_file = [
        (pattern, codes)
        for key in ("per_file_ignores", "extend_per_file_ignores")
        if isinstance(table := options.get(key), dict)
        for pattern, codes in table.items()
    ]
    return CodeLinter(
        options,
        options.table("pycodestyle").number("max_line_length", options.number("line_length", 88)),
        [*(_RUFF_DEFAULTS if options.get("select") is None else ()), *options.words("select", "extend_select")],
        options.words("ignore", "extend_ignore"),
        [
            code
            for pattern, codes in per_file
            if options.matches(path, [pattern.lstrip("!")]) != pattern.startswith("!")
            for code in words_in(codes)
        ],
    )


def flake8(files: ConfigFiles, path: Path) -> CodeLinter | None:
    places = {".flake8": ["flake8"], "setup.cfg": ["flake8"], "tox.ini": ["flake8"], "pyproject.toml": ["tool.flake8"]}
    options = files.options(path, ("flake8", "pflake8"), places)
    if options is None or options.matches(path, options.words("exclude", "extend_exclude")):
        return None
    ignored = options.words("ignore", "extend_ignore")
    # A plugin's rules are on once it is installed, and a project that ignores one of them has installed it.
    plugins = [
        prefix
        for prefix, package in _FLAKE8_PLUGINS.items()
        if any(word.startswith(package) for word in options.words("plugins"))
        or any(_longest([prefix], code) for code in ignored)
    ]
    per_file = re.findall(
        r"([^\s,:]+)\s*:\s*((?:[A-Z]+\d*\b(?![^\s,]*:)\s*)+)", " ".join(options.words("per_file_ignores"))
    )
    return CodeLinter(
        options,
        options.number("max_line_length", 79),
        [*(options.words("select") or (*_FLAKE8_DEFAULTS, *plugins)), *options.words("extend_select")],
        ignored,
        [code for pattern, codes in per_file if options.matches(path, [pattern]) for code in codes.split()],
    )


def pylint(files: ConfigFiles, path: Path) -> Pylint | None:
    places = {
        **{name: ["*"] for name in ("pylintrc", ".pylintrc")},
        **{name: ["tool.pylint*"] for name in ("pylintrc.toml", ".pylintrc.toml", "pyproject.toml")},
        **{name: ["pylint*"] for name in ("setup.cfg", "tox.ini")},
    }
    options = files.options(path, ("pylint",), places)
    if options is None or options.matches(path, options.words("ignore")):
        return None
    return Pylint(options, options.number("max_line_length", 100))
