"""Lists the providers and packages that the project must now declare.

## What it does

Changes nothing. After the other codemods, it names each provider that the code imports and that the target does not
install, and each package that came with the older Airflow and does not come with this one, such as `pytz`.

## Why

The file fails to load on a plain install of the target.

## What it leaves

What the project's requirements already name, also as an extra of Airflow; and an import that the file can do without.

## Safety

Nothing is written. An image that brings a provider by itself, or a package that another one depends on, is not seen:
declare it all the same, or run with `--ignore packages`.
"""

import ast
from collections.abc import Iterator

from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import guard_around
from dagfix.catalog.moves import Moves, provider_package
from dagfix.rewrite.engine.change import Skip
from dagfix_codemods.upgrade.fixes import left, modules_with, moves_of, target_name
from dagfix_codemods.upgrade.moved.imports import imported_path, is_optional

REASON = "a package must be declared"


def find(project: Project) -> Iterator[Skip]:
    upgrade, first = project.workspace.upgrade, dict[str, ast.alias]()
    modules = (
        one
        for one in modules_with(project, "import")
        if one.path in project.parsed_files or not project.layout.is_test(one.path)
    )
    for alias in (alias for module in modules for alias in module.nodes(ast.alias)):
        package = None if project.names.located(alias) else _needed_for(project, imported_path(alias))
        if package and not is_optional(alias) and not guard_around(alias):
            first.setdefault(package, alias)
    for package, alias in first.items():
        if upgrade and package not in upgrade.declared:
            yield left(
                alias,
                f"{target_name(project)} does not install {package}",
                REASON,
                f"Add {package} to the requirements.",
            )


def _needed_for(project: Project, dotted: str) -> str | None:
    moves, upgrade = moves_of(project), project.workspace.upgrade
    if provider := provider_package(dotted):
        return None if moves.comes_with(provider) else provider
    top = dotted.partition(".")[0]
    was_lost_before = upgrade is not None and Moves(upgrade.source).lost_package(top)
    return None if was_lost_before else moves.lost_package(top)
