"""Keeps `.airflowignore` ignoring the same files.

## What it does

For each regular expression that a glob reads differently, adds the glob that means the same, such as `*helpers*` for
`helpers`. Where there is none, it adds a line for each file.

If the project's own files set `[core] dag_ignore_file_syntax`, it writes nothing.

## Why

Airflow 2 read each line as a regular expression, and Airflow 3 reads it as a glob. DAGs that were switched off come
back, and helper modules are parsed.

## What it leaves

It lists a file that was parsed, and that a line now ignores.

## Safety

The old lines stay, and the new ones are checked against the files that the project has.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.project.airflowignore import FILE_NAME, Syntax, not_ignored, patterns
from dagfix.rewrite.engine.change import Change, Edit, Skip
from dagfix_codemods.upgrade.fixes import crosses_to_3

_NOTE = "# Airflow 3 reads each line as a glob."
_SPECIAL = re.compile(r"[\[\]()|+?{}^$\\]")


def find(project: Project) -> Iterator[Change | Skip]:
    if not crosses_to_3(project) or project.workspace.airflow_config.all("core", "dag_ignore_file_syntax"):
        return
    rules = {path: source.text for path, source in project.sources.items() if path.name == FILE_NAME}
    for folder in project.layout.dag_folders:
        files = sorted(path for path in rules if path.is_relative_to(folder))
        before, after = (_let_through(project, folder, rules, syntax) for syntax in ("regexp", "glob"))
        for path in sorted((before - after) & project.dag_files):
            title, cure = "A line of .airflowignore now ignores this file", "Correct the line, or remove the file."
            yield Skip(path, 1, title, title, ".airflowignore is now read as globs", cure)
        for path in files:
            returning = after - _let_through(project, folder, {path: rules[path]}, "regexp")
            if lines := list(_lines(project, folder, path, before, returning)):
                end = len(rules[path])
                text = "\n" * (not rules[path].endswith("\n")) + "\n".join(["", _NOTE, *lines, ""])
                yield Change(
                    path, 1, "globs", "Ignore the same files under the glob syntax", (Edit(path, end, end, text),)
                )


def _lines(project: Project, folder: Path, path: Path, before: set[Path], returning: set[Path]) -> Iterator[str]:
    for glob in filter(None, map(_as_glob, patterns(project.sources[path].text))) if returning else ():
        kept = _let_through(project, folder, {path: glob}, "glob")
        if before <= kept and returning - kept:
            returning = returning & kept
            yield glob
    yield from (f"/{file.relative_to(path.parent).as_posix()}" for file in sorted(returning))


def _as_glob(expression: str) -> str | None:
    body = expression.strip().removeprefix("^").removesuffix("$").replace(".*", "*").replace("\\.", ".")
    start, end = (
        "" if expression.startswith("^") else "*",
        "" if expression.strip().endswith(("$", "/", ".py")) else "*",
    )
    return None if _SPECIAL.search(body) else re.sub(r"\*+", "*", start + body + end)


def _let_through(project: Project, folder: Path, rules: dict[Path, str], syntax: Syntax) -> set[Path]:
    files = [path for path in project.sources if path.suffix == ".py"]
    return set(not_ignored(folder, files, rules, syntax, (2, 11) if syntax == "regexp" else project.target))
