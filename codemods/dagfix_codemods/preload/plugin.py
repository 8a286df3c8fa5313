"""A plugin that imports, before the processor forks, the libraries that no rewrite can take out of the parse."""

import ast
from collections import defaultdict
from pathlib import Path

from dagfix.analysis.airflow.library_loads import LibraryLoads
from dagfix.analysis.airflow.processes import FileSet, union
from dagfix.analysis.flow.effects import Effects
from dagfix.analysis.libraries.heavy import survives_a_fork
from dagfix.analysis.libraries.known_calls import Does
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_module, imported_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import module_of, parent, statement_of, symbol_of
from dagfix.rewrite.engine.change import Change, Edit
from dagfix.rewrite.engine.codemod import change_at
from dagfix.rewrite.engine.saving import Saving
from dagfix.rewrite.engine.wording import dag_files
from dagfix.words import some

_FILE_NAME = "preload_libraries.py"
# Seconds in a pass. Less is not worth a file to deploy.
_WORTH_A_PLUGIN = 0.2
_PLUGIN = '''\
"""Imports once, before the processor forks, the libraries that each parse needs."""

import importlib
import sys

LIBRARIES = [
{}]

if sys.argv[1:2] in (["scheduler"], ["dag-processor"]):
    for library in LIBRARIES:
        importlib.import_module(library)
'''


def plugin_change(project: Project) -> Change | None:
    loads, path = project.fact(LibraryLoads), _plugins_folder(project) / _FILE_NAME
    needed = _needed(project) if path not in project.sources and project.at_least((2, 0)) else {}
    parts = frozenset().union(*(loads.parts_of(imported_name(one)) for found in needed.values() for one in found))
    spared: dict[str, FileSet] = {part: loads.today.parts.get(part, 0) for part in parts - loads.today.ahead}
    seconds = sum(loads.seconds([part]) * files.bit_count() for part, files in spared.items())
    places = [one for found in needed.values() for one in found if project.may_change(module_of(one).path)]
    if seconds < _WORTH_A_PLUGIN or not places:
        return None
    files, libraries = union(spared.values()).bit_count(), sorted({name.partition(".")[0] for name in needed})
    return change_at(
        statement_of(max(places, key=lambda alias: project.phases.parsing(alias).bit_count())),
        "plugin",
        f"Preload {some(libraries, 3)} with a plugin",
        edits=(Edit(path, 0, 0, _PLUGIN.format("".join(f'    "{name}",\n' for name in sorted(needed)))),),
        gain=f"imported once, not at each parse of {dag_files(files)}",
        saves=Saving(files, seconds, 0) if loads.is_measured(spared) else Saving(files),
        caveat="the DAG processor must get the plugin and be restarted, also for each new version of these libraries",
    )


def _plugins_folder(project: Project) -> Path:
    layout = project.layout
    beside = layout.root if layout.dag_folders[0] == layout.root else layout.dag_folders[0].parent
    return next((root for root in layout.import_roots if root.name == "plugins"), beside / "plugins")


def _needed(project: Project) -> dict[str, list[ast.alias]]:
    """By the module to import."""
    loads, found = project.fact(LibraryLoads), defaultdict(list)
    is_measured = bool(project.costs)
    for module in project.loaded_modules:
        for alias in loads.imports_in(module):
            name, statement = imported_name(alias), statement_of(alias)
            parts = loads.parts_of(name)
            is_paid_for = parts - loads.today.ahead and loads.library(name) and not name.startswith("airflow.")
            # One under `try` or `if` may not be installed, unless the profile saw it load.
            is_sure = parent(statement) is module.tree or bool(
                project.phases.parsing(alias) and loads.is_measured(parts)
            )
            stays = is_measured or _is_used_in_the_parse(project, alias)
            if is_paid_for and is_sure and stays and all(map(survives_a_fork, (name, *parts))):
                found[name if project.costs.is_module(name) else imported_module(alias)].append(alias)
    is_prepared = {module: _prepares_imports(project, module) for module in project.loaded_modules} if found else {}
    preparing = union(project.phases.running(module.scope) for module in is_prepared if is_prepared[module])
    return {
        name: aliases
        for name, aliases in found.items()
        if not any(project.phases.parsing(one) & preparing for one in aliases)
    }


def _prepares_imports(project: Project, module: Module) -> bool:
    """A library may read the environment when it is imported, which the plugin would do first."""
    return project.fact(Effects).direct(module.tree).first(Does.SETS_ENVIRONMENT) is not None


def _is_used_in_the_parse(project: Project, alias: ast.alias) -> bool:
    symbol = symbol_of(alias)
    return (
        symbol is None or any(project.phases.parsing(use) for use in symbol.uses) or bool(project.names.takers(symbol))
    )
