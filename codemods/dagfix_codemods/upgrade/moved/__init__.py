"""Imports Airflow's names from where they now are, and replaces the classes that were renamed.

## What it does

Follows Airflow's own deprecation shims, from 1.10 on and in the providers: `airflow.contrib.*`, `airflow.kubernetes.*`,
`dummy_operator`, the operators that went to the standard provider, and the names that are now in `airflow.sdk`. It
takes any spelling: `as`, `module.name`, `*`, an import inside a function, and a path in a string.

A class that only wrapped another is replaced together with its arguments. `PostgresOperator(postgres_conn_id=...)`
becomes `SQLExecuteQueryOperator(conn_id=...)`, and gets the connection that it took by default or from `default_args`.

`configuration.get` and its kin become `conf.get`. An import that is gone and that nothing uses is removed.

## Why

Each of these fails the file on Airflow 3, or will in a later version.

## What it leaves

A name with no successor is listed, with what Airflow's last warning said. An import that has a working fallback, in a
`try` or an `if`, stays. So does `airflow.models.Variable`, which works, and differs from the one in `airflow.sdk`.

A wrapper is a decision where its arguments cannot all be seen, where you have a subclass that passes them on, and
where it had methods of its own. The decision names each line.

## Safety

The providers are taken to be those that were newest when the target version came out. The interface shows the new
class's name as the task's type.
"""

import ast
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import is_docstring, parent, statement_of
from dagfix.rewrite.edit import Editor
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.fixes import Fix, changes, modules_with, moves_of
from dagfix_codemods.upgrade.moved.imports import TITLE, Imports


def find(project: Project) -> Iterator[Change | Skip]:
    for module in modules_with(project, "airflow"):
        yield from changes(project, [*Imports(project, module).outcomes(), *_in_strings(project, module)])


def _in_strings(project: Project, module: Module) -> Iterator[Fix]:
    """As `import_string` and `mock.patch` take them."""
    for node in module.nodes(ast.Constant):
        is_path = isinstance(node.value, str) and node.value.startswith("airflow.")
        if is_path and not is_docstring(statement_of(node)) and not isinstance(parent(node), ast.JoinedStr):
            move = moves_of(project).of_name(str(node.value))
            if move and move.to and not (move.still_works or move.arguments or move.presets):
                yield Fix(node, TITLE, partial(Editor.rename, node=node, name=move.to))
