"""The imports of one file that load the same heavy thing. They move together, or there is no gain."""

import ast
from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass

from dagfix.analysis.airflow.library_loads import LibraryLoads
from dagfix.analysis.libraries.heavy import is_heavy_provider, is_provider
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_module, imported_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import guard_around, scope_of, symbol_of
from dagfix_codemods.imports.submodules import bare_uses


@dataclass(frozen=True)
class Group:
    libraries: tuple[str, ...]
    aliases: tuple[ast.alias, ...]

    @property
    def label(self) -> str:
        return ", ".join(self.libraries)

    @property
    def symbols(self) -> list[Symbol]:
        return list(dict.fromkeys(symbol for alias in self.aliases if (symbol := symbol_of(alias))))


def top_level_aliases(module: Module) -> list[ast.alias]:
    """Those that run when the module is imported, under `try` and `if` too."""
    running = [found for found in module.import_statements if scope_of(found).outer is None and not guard_around(found)]
    return [alias for statement in running for alias in statement.names]


def library_of(project: Project, alias: ast.alias) -> str | None:
    """The heavy library or module of Airflow's that an import loads, unless the DAG processor has it already."""
    loads, dotted = project.fact(LibraryLoads), imported_module(alias)
    if not dotted.startswith("airflow."):
        return None if project.names.located(alias) else loads.library(imported_name(alias))
    is_in_dag_file = scope_of(alias).module.path in project.dag_files
    if dotted in loads.pre_imported or (is_in_dag_file and project.target is None):
        return None
    if not is_provider(dotted):
        return None if project.pre_imports else loads.library(imported_name(alias))
    # For a light provider, one line of `preload` is a smaller change than an import in each function.
    return dotted if is_heavy_provider(dotted) or not (project.pre_imports or is_in_dag_file) else None


def grouped(
    module: Module, candidates: Container[ast.alias], library: Callable[[ast.alias], str | None]
) -> list[Group]:
    """`import google.auth` and `import google.cloud.storage` bind one name, so they are one group."""
    aliases = module.fact(top_level_aliases)
    libraries = {alias: name for alias in aliases if alias in candidates and (name := library(alias))}
    if not libraries:
        return []
    by_library = defaultdict(list)
    for alias, name in libraries.items():
        by_library[name].append(alias)
    if any(bare_uses(symbol) for alias in libraries if (symbol := symbol_of(alias))):
        by_library = defaultdict(list, {"": list(libraries)})
    groups: list[set[ast.AST]] = []
    for members in by_library.values():
        linked = {
            *members,
            *(binding for alias in members if (symbol := symbol_of(alias)) for binding in symbol.bindings),
        }
        overlapping = [group for group in groups if group & linked]
        groups = [*(group for group in groups if group not in overlapping), linked.union(*overlapping)]
    ordered = [[alias for alias in aliases if alias in group] for group in groups]
    return [
        Group(tuple(dict.fromkeys(libraries[alias] for alias in members if alias in libraries)), tuple(members))
        for members in ordered
    ]
