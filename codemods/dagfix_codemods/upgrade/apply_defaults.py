"""Removes `@apply_defaults` from the constructors of your operators.

## What it does

Removes the decorator and its import.

## Why

From Airflow 2.1 every operator gets its `default_args` without it. Airflow 3 does not have it, so the file fails to
load.

## What it leaves

A use that is not a decorator. `moved` lists that as a name that is gone.

## Safety

On Airflow 2.1 and later the decorator does nothing but warn.
"""

from collections.abc import Iterator
from functools import partial

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.project import Project
from dagfix.rewrite.edit import Editor
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.fixes import Fix, changes, modules_with


def find(project: Project) -> Iterator[Change | Skip]:
    functions = (function for module in modules_with(project, "apply_defaults") for function in module.functions)
    decorators = (decorator for function in functions for decorator in function.decorator_list)
    fixes = (
        Fix(decorator, "Remove @apply_defaults", partial(Editor.remove, node=decorator))
        for decorator in decorators
        if airflow_name(project.names, decorator) == "apply_defaults"
    )
    return changes(project, fixes)
