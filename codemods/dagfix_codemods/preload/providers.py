"""Names in a DAG file the modules of Airflow's that the processor would not import ahead."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from dagfix.analysis.airflow.library_loads import WORTH_SAVING, LibraryLoads
from dagfix.analysis.libraries.heavy import can_be_preloaded, is_provider
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import ImportStatement, imported_module, imported_name
from dagfix.analysis.python.module import Module
from dagfix.rewrite.engine.change import Change, Import
from dagfix.rewrite.engine.codemod import change_at
from dagfix.rewrite.engine.saving import Saving
from dagfix.rewrite.engine.suppression import is_suppressed
from dagfix.rewrite.engine.wording import dag_files
from dagfix.rewrite.imports.kept import PRELOAD, kept_comment

_ONLY_HOLD_MODULES = (".hooks", ".operators", ".sensors", ".transfers", ".triggers", ".secrets", ".notifications")


def provider_changes(project: Project) -> Iterator[Change]:
    loads = project.fact(LibraryLoads)
    had = loads.today.ahead
    loaders = _loaders(project)
    hosts: defaultdict[Module, set[str]] = defaultdict(set)
    for provider, files in loaders.items():
        for file in files:
            hosts[file].add(provider)
    hosts = defaultdict(set, {file: providers for file, providers in hosts.items() if _can_host(project, file)})
    missing = set().union(*hosts.values())
    while missing:
        host = min(hosts, key=lambda file: (-len(hosts[file] & missing), file.path))
        providers = sorted(hosts[host] & missing)
        missing -= hosts[host]
        gaining = set().union(*(loaders[provider] for provider in providers))
        parts = frozenset().union(*map(loads.parts_of, providers)) - had
        seconds = sum(loads.seconds([part]) * loads.today.parts.get(part, 0).bit_count() for part in parts)
        had |= parts
        yield change_at(
            _plain_imports(host)[0],
            "providers",
            f"Preload {providers[0] if len(providers) == 1 else f'{len(providers)} provider modules'}",
            needs=tuple(Import(host.path, provider, comment=kept_comment(PRELOAD)) for provider in providers),
            gain=f"imported once, not at each parse of {dag_files(len(gaining))}",
            saves=Saving(len(gaining), seconds, 0) if loads.is_measured(parts) else Saving(len(gaining)),
        )


def _loaders(project: Project) -> dict[str, set[Module]]:
    """For each provider module that is not imported ahead, the DAG files that are sure to load it."""
    wanted = {module: providers for module in project.loaded_modules if (providers := _wanted(project, module))}
    importers: defaultdict[Module, list[Module]] = defaultdict(list)
    for module in project.loaded_modules if wanted else ():
        for statement in _plain_imports(module):
            for imported in project.imports.run_by(statement):
                importers[imported].append(module)
    loaders: defaultdict[str, set[Module]] = defaultdict(set)
    for module, providers in wanted.items():
        files = {found for found in _reaching(module, importers) if found.path in project.dag_files}
        for provider in providers:
            loaders[provider] |= files
    return loaders


def _wanted(project: Project, module: Module) -> set[str]:
    loads, found = project.fact(LibraryLoads), set()
    for alias in (alias for statement in _plain_imports(module) for alias in statement.names):
        named = imported_name(alias)
        if not named.startswith("airflow."):
            continue
        # The processor takes `from package import module` for the package alone.
        is_module = named in project.costs.module_seconds or (
            is_provider(named) and imported_module(alias).endswith(_ONLY_HOLD_MODULES)
        )
        dotted = named if is_module else imported_module(alias)
        is_slow = can_be_preloaded(dotted) or (loads.library(dotted) and not is_provider(dotted))
        if (
            is_slow
            and dotted not in loads.pre_imported
            and loads.seconds(loads.parts_of(dotted) - loads.today.ahead) >= WORTH_SAVING
        ):
            found.add(dotted)
    return found


def _reaching(module: Module, importers: dict[Module, list[Module]]) -> set[Module]:
    found, pending = {module}, [module]
    for known in pending:
        new = set(importers.get(known, ())) - found
        found |= new
        pending += new
    return found


def _plain_imports(module: Module) -> list[ImportStatement]:
    return [statement for statement in module.tree.body if isinstance(statement, ImportStatement)]


def _can_host(project: Project, file: Module) -> bool:
    path = file.path
    bindings = [
        node
        for scope in file.scopes.values()
        if "airflow" in scope.symbols
        for node in scope.symbols["airflow"].bindings
    ]
    is_name_free = all(isinstance(node, ast.alias) and node.name.startswith("airflow") for node in bindings)
    return is_name_free and project.may_change(path) and not is_suppressed(project, "preload", path)
