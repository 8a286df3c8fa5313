"""Lists in `.airflowignore` the files that Airflow parses though they hold no DAG.

## What it does

Each such file gets two anchored lines in its DAG folder's `.airflowignore`: a regular expression, which Airflow 2
reads by default, and a glob, which Airflow 3 does. Under the other syntax, each matches nothing: that is why the glob
ends in `[!!]`. DAG files can still import the file.

## Why

Airflow parses every file that has the words `airflow` and `dag` anywhere in it. Most helper modules and tests do, and
each costs a process at every parse pass.

## What it leaves

- A file that may build a DAG, by itself, through a function or module that it loads, or through a library's factory.
- A file whose name has `#` or a backslash.

## Safety

It always needs a decision: a DAG that is added to an ignored file later is never loaded, and nothing says so.
"""

from collections.abc import Iterator

from dagfix.analysis.project import Project
from dagfix.project.airflowignore import FILE_NAME
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.ignore_lines import ignore_edits


def find(project: Project) -> Iterator[Change]:
    for path in sorted((project.parsed_files & project.modules.keys()) - project.dag_files):
        if edits := ignore_edits(project, path):
            name = path.relative_to(edits[0].path.parent).as_posix()
            yield Change(
                path,
                1,
                name,
                f"List {name} in {FILE_NAME}, as it holds no DAG",
                edits,
                gain="one file fewer in each parse pass",
                caveat="a DAG that is added to this file later will not be loaded",
            )
