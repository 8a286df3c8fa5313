"""Lists in `.airflowignore` the files that Airflow parses though they hold no DAG.

## What it does

Each such file gets two anchored lines in its DAG folder's `.airflowignore`: a regular expression, which Airflow 2
reads by default, and a glob, which Airflow 3 does. Under the other syntax, each matches nothing. DAG files can still
import the file.

## Why

Airflow parses every file that has the words `airflow` and `dag` anywhere in it. Most helper modules and tests do, and
each costs a process at every parse pass.

## What it leaves

- A file that may build a DAG, by itself, through a function or module that it loads, or through a library's factory.
- A file whose name has `#`, a backslash or a glob's special characters, or is one letter long.

## Safety

It always needs a decision: a DAG that is added to an ignored file later is never loaded, and nothing says so.
"""

import re
from collections.abc import Iterator

from dagfix.analysis.project import Project
from dagfix.project.airflowignore import FILE_NAME
from dagfix.rewrite.engine.change import Change, Edit

_HEADING = "# These files hold no DAG. Each is listed as a regexp and as a glob.\n"


def find(project: Project) -> Iterator[Change]:
    for path in sorted((project.parsed_files & project.modules.keys()) - project.dag_files):
        folder = max((found for found in project.layout.dag_folders if path.is_relative_to(found)), key=str)
        name = path.relative_to(folder).as_posix()
        # Read as a regexp, the glob "/a?py" of a one-letter name would match "jobs/pyspark.py".
        if re.search(r"[#\\*?\[\]\n]|^.\.py$", name):
            continue
        source = project.sources.get(folder / FILE_NAME)
        text = source.text if source else ""
        # Read as a regexp, "/db.py" would match "b/db.py" too, where "/db?py" matches no Python file.
        glob = name if project.workspace.ignore_syntax == "glob" else name.removesuffix(".py") + "?py"
        regexp = re.sub(r"([.^$+{}()|])", r"\\\1", name)
        opening = ["\n" * (bool(text) + (text[-1:] not in "\n")) + _HEADING] if _HEADING not in text else []
        pieces = [*(opening or ["\n"] * (text[-1:] != "\n")), f"^{regexp}$\n/{glob}\n"]
        yield Change(
            path,
            1,
            name,
            f"List {name} in {FILE_NAME}, as it holds no DAG",
            tuple(Edit(folder / FILE_NAME, len(text), len(text), piece) for piece in pieces),
            gain="one file fewer in each parse pass",
            caveat="a DAG that is added to this file later will not be loaded",
        )
