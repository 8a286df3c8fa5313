"""What it means to import one of the project's own modules later: its top level then runs later, and in fewer tasks."""

import ast
from collections.abc import Iterable
from pathlib import Path

from dagfix.analysis.airflow.masking import masking_lost
from dagfix.analysis.flow.effects import Effects
from dagfix.analysis.flow.staleness import Staleness
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import function_around, module_of, parent, statement_of
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.engine.wording import quoted
from dagfix_codemods.first_use.caveats import stale
from dagfix_codemods.imports.groups import Group, top_level_aliases
from dagfix_codemods.imports.stand_ins import callable_at
from dagfix_codemods.imports.submodules import borrower


def modules_run(project: Project, alias: ast.alias) -> list[Module]:
    """What the import runs, less the packages above the importer, which are loaded already."""
    importer = module_of(alias).path
    return [
        module
        for module in project.imports.run_by_name(alias)
        if module.path.name != "__init__.py" or not importer.is_relative_to(module.path.parent)
    ]


def caveat_of_delay(project: Project, group: Group, movable: Iterable[Group]) -> str | None:
    first, importer = group.aliases[0], module_of(group.aliases[0])
    paths = _loaded_by(project, group.aliases)
    if importer.path in paths:
        raise Blocked.at(first, "the modules import each other")
    if importer.path not in project.dag_files and paths & project.dag_files:
        raise Blocked.at(first, "it may be how a DAG is found")
    leaving = {alias for other in movable for alias in other.aliases}
    plain = (alias for alias in importer.fact(top_level_aliases) if parent(statement_of(alias)) is importer.tree)
    delayed = sorted(paths - _loaded_by(project, (alias for alias in plain if alias not in leaving)))
    modules = [project.modules[path] for path in delayed]
    if any(borrower(project, alias) for module in modules for alias in module.fact(top_level_aliases)):
        raise Blocked.at(first, "other code relies on a submodule that it loads")
    survey = project.fact(Effects).on_import(*modules)
    heirs = (found for module in modules for found in module.nodes(ast.ClassDef) if found.bases)
    if cause := survey.effect or survey.doubt or (next(heirs, None) if project.fact(_looks_for_subclasses) else None):
        return f"{quoted(project, cause)} would run on first use, and in fewer tasks"
    if lost := masking_lost(project, survey.reads):
        return lost
    every_use = [use for symbol in group.symbols for use in symbol.uses]
    wrapped = [use for use in every_use if callable_at(project, use)]
    uses = [use for use in every_use if function_around(use) or use in wrapped]
    homes = [] if wrapped else list(dict.fromkeys(filter(None, map(function_around, uses))))
    conflict = project.fact(Staleness).conflict(survey, statement_of(first), uses, homes) if uses else None
    return stale(project, f"the top level of {group.label}", conflict) if conflict else None


def _loaded_by(project: Project, aliases: Iterable[ast.alias]) -> frozenset[Path]:
    return frozenset().union(*(project.loads(found.path) for alias in aliases for found in modules_run(project, alias)))


def _looks_for_subclasses(project: Project) -> bool:
    return any("__subclasses__" in found.text for found in project.modules.values())
