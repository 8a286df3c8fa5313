"""The imports of one file that load the same heavy thing. They move together, or there is no gain."""

import ast
from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass

from dagfix.analysis.libraries.heavy import HEAVY_PACKAGES, heavy_library, is_heavy_provider, is_provider
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_module, imported_name, pre_imported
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


def maybe_heavy(project: Project, module: Module) -> set[ast.alias]:
    """A quick sieve by the first part of the name; `library_of` decides."""
    tops = project.fact(_heavy_tops)
    return {alias for top, aliases in module.fact(_by_top_name).items() if top in tops for alias in aliases}


def _heavy_tops(project: Project) -> frozenset[str]:
    return frozenset(name.partition(".")[0] for name in (*HEAVY_PACKAGES, *project.fact(_extra_heavy), "airflow"))


def _by_top_name(module: Module) -> dict[str, list[ast.alias]]:
    found = defaultdict(list)
    for alias in module.nodes(ast.alias):
        top = (dotted := imported_module(alias)).partition(".")[0]
        if top != "airflow" or is_provider(dotted):
            found[top].append(alias)
    return found


def library_of(project: Project, alias: ast.alias) -> str | None:
    """The heavy library or provider module that an import loads, unless the DAG processor has it already."""
    dotted = imported_module(alias)
    if is_provider(dotted):
        if scope_of(alias).module.path in project.dag_files or dotted in project.fact(_pre_imported):
            return None
        # For a light provider, one line of `preload` is a smaller change than an import in each function.
        return dotted if is_heavy_provider(dotted) or not project.pre_imports else None
    library = heavy_library(imported_name(alias), project.fact(_extra_heavy))
    return library if library and not project.names.located(alias) else None


def _extra_heavy(project: Project) -> frozenset[str]:
    modules = project.loaded_modules if project.workspace.site_packages else []
    aliases = (alias for module in modules for alias in module.fact(top_level_aliases))
    names = {imported_name(alias) for alias in aliases if not project.names.located(alias)}
    installed = filter(None, map(project.libraries.heavy_part, names))
    return frozenset([*project.settings.heavy_modules, *installed, *(["requests"] if project.at_least((3, 0)) else [])])


def _pre_imported(project: Project) -> frozenset[str]:
    files = project.dag_files if project.pre_imports else ()
    return frozenset().union(*(project.modules[path].fact(pre_imported) for path in files))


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
