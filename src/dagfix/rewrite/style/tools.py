"""Asks the ruff, black and isort that are installed. They get the text on standard input, and import nothing of it."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dagfix.project.style.formatters import Formatter, ImportSorter
from dagfix.project.style.linters import CodeLinter
from dagfix.project.style.options import Options

_SECONDS = 60
# A hook's other arguments could make a tool write files.
_HOOK_VALUES = {
    "black": ("line_length", "target_version"),
    "isort": ("profile", "line_length", "lines_after_imports"),
    "ruff check": ("line_length", "target_version", "select", "extend_select", "ignore"),
    "ruff format": ("line_length", "target_version"),
}
_HOOK_FLAGS = {
    "black": {"skip_string_normalization": "-S", "skip_magic_trailing_comma": "-C", "preview": "--preview"},
    "isort": {
        "force_single_line": "--sl",
        "force_sort_within_sections": "--fss",
        "magic_placement": "--magic-placement",
    },
}


@dataclass(frozen=True)
class RuffFinding:
    code: str
    message: str
    line: int
    last_line: int
    noqa_line: int
    safe_fix: Sequence[tuple[tuple[int, int], tuple[int, int], str]]
    """From and to a line and a column, each counted from 1."""


class Tools:
    """Each method returns None if the tool is missing or fails."""

    def __init__(self, root: Path, new_modules: Collection[Path]) -> None:
        self._root = root
        self._new_modules = new_modules
        own = Path(sys.executable).parent
        folders = [Path(entry) for entry in os.get_exec_path() if os.path.isabs(entry)]
        # A program that came with the project is its code, unless the user has activated its environment.
        active = Path(os.environ.get("VIRTUAL_ENV") or sys.prefix).resolve()
        trusted = [one for one in folders if not one.resolve().is_relative_to(root) or one.resolve().parent == active]
        self._path = os.pathsep.join(map(str, [*trusted, own]))

    def formatted(self, formatter: Formatter, path: Path, text: str) -> str | None:
        command = "black" if formatter.tool == "black" else "ruff format"
        own = ["--quiet"] if formatter.tool == "black" else ["--no-cache", "--force-exclude"]
        config = (
            ["--config", str(formatter.options.file)] if formatter.options.file and formatter.tool == "black" else []
        )
        return self._run(command, formatter.options, [*own, *config, "--stdin-filename", str(path)], text) or None

    def sorted_by_isort(self, sorter: ImportSorter, path: Path, text: str) -> str | None:
        options = sorter.options
        arguments = ["--quiet", "--filename", str(path), "--settings-path", str(options.file or options.folder)]
        if new := self._new_first_party(sorter):
            arguments += [f"--project={name}" for name in (*options.words("known_first_party"), *new)]
        return self._run("isort", options, arguments, text) or None

    def findings(
        self, ruff: CodeLinter, sorter: ImportSorter | None, path: Path, text: str
    ) -> list[RuffFinding] | None:
        arguments = [
            "--no-cache",
            "--no-fix",
            "--no-fix-only",
            "--exit-zero",
            "--force-exclude",
            "--output-format=json",
        ]
        if sorter and (new := self._new_first_party(sorter)):
            known = json.dumps([*sorter.options.words("known_first_party"), *new])
            arguments += ["--config", f"lint.isort.known-first-party={known}"]
        output = self._run("ruff check", ruff.options, [*arguments, "--stdin-filename", str(path)], text)
        try:
            return (
                None if output is None else [_finding(found) for found in json.loads(output or "[]") if found["code"]]
            )
        except (ValueError, LookupError, TypeError):
            return None

    def _new_first_party(self, sorter: ImportSorter) -> list[str]:
        """The tools look on disk, where a module that dagfix adds is not yet."""
        return [
            ".".join(path.relative_to(folder).with_suffix("").parts)
            for path in self._new_modules
            for folder in sorter.source_folders
            if path.is_relative_to(folder)
        ]

    def _run(self, command: str, options: Options, arguments: Sequence[str], text: str) -> str | None:
        name, *subcommand = command.split()
        program = shutil.which(name, path=self._path)
        if program is None:
            return None
        hook = options.from_hook
        given = [f"--{key.replace('_', '-')}={hook[key]}" for key in _HOOK_VALUES[command] if key in hook]
        given += [flag for key, flag in _HOOK_FLAGS.get(command, {}).items() if key in hook]
        given += ["--config", str(options.file)] if name == "ruff" and "config" in hook and options.file else []
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "RUFF_OUTPUT"))}
        try:
            done = subprocess.run(
                [program, *subcommand, *given, *arguments, "-"],
                input=text,
                capture_output=True,
                encoding="utf-8",
                cwd=self._root,
                env=environment | {"PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "1"},
                timeout=_SECONDS,
                check=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError):
            return None
        return done.stdout


def _finding(found: dict[str, Any]) -> RuffFinding:
    def position(place: dict[str, int]) -> tuple[int, int]:
        return place["row"], place["column"]

    fix = found.get("fix") or {}
    edits = fix["edits"] if str(fix.get("applicability")).lower() in ("safe", "automatic") else []
    return RuffFinding(
        found["code"],
        found["message"],
        found["location"]["row"],
        found["end_location"]["row"],
        found.get("noqa_row") or found["location"]["row"],
        [(position(edit["location"]), position(edit["end_location"]), edit["content"] or "") for edit in edits],
    )
