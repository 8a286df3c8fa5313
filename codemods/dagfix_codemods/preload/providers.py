"""Names in a DAG file the modules of Airflow's that the processor would not import ahead."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from dagfix.analysis.airflow.library_loads import WORTH_SAVING, LibraryLoads
from dagfix.analysis.flow.effects import Effects
from dagfix.analysis.libraries.heavy import can_be_preloaded, is_provider
from dagfix.analysis.libraries.known_calls import ENVIRONMENT_WORDS, Does
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import ImportStatement, imported_module, imported_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import module_of, text_of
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
            f"Preload {providers[0] if len(providers) == 1 else f'{len(providers)} modules'}",
            needs=tuple(Import(host.path, provider, comment=kept_comment(PRELOAD)) for provider in providers),
            gain=f"imported once, not at each parse of {dag_files(len(gaining))}",
            saves=Saving(len(gaining), seconds, 0) if loads.is_measured(parts) else Saving(len(gaining)),
        )


def _loaders(project: Project) -> dict[str, set[Module]]:
    """For each provider module that is not imported ahead, the DAG files that are sure to load it."""
    wanted = {module: providers for module in project.loaded_modules if (providers := _wanted(project, module))}
    importers: defaultdict[Module, list[Module]] = defaultdict(list)
    for module in project.loaded_modules if wanted else ():
        for statement in _unprepared_imports(project, module):
            for imported in project.imports.run_by(statement):
                importers[imported].append(module)
    loaders: defaultdict[str, set[Module]] = defaultdict(set)
    for module, providers in wanted.items():
        files = {found for found in _reaching(module, importers) if found.path in project.dag_files}
        for provider in providers:
            loaders[provider] |= files
    loads = project.fact(LibraryLoads)
    for name, loading in loads.airflows_on_demand.items():
        if project.costs.is_module(name) and _is_worth_it(loads, name):
            loaders[name] |= {
                project.modules[path] for path in project.phases.paths(loading & project.phases.dag_files)
            }
    return loaders


def _is_worth_it(loads: LibraryLoads, dotted: str) -> bool:
    spared = loads.parts_of(dotted) - loads.today.ahead
    return dotted not in loads.pre_imported and loads.seconds(spared) >= WORTH_SAVING


def _wanted(project: Project, module: Module) -> set[str]:
    loads, found = project.fact(LibraryLoads), set()
    for alias in (alias for statement in _unprepared_imports(project, module) for alias in statement.names):
        named = imported_name(alias)
        if not named.startswith("airflow."):
            continue
        # The processor takes `from package import module` for the package alone.
        is_module = project.costs.is_module(named) or (
            is_provider(named) and imported_module(alias).endswith(_ONLY_HOLD_MODULES)
        )
        dotted = named if is_module else imported_module(alias)
        is_slow = can_be_preloaded(dotted) or (loads.library(dotted) and not is_provider(dotted))
        if is_slow and _is_worth_it(loads, dotted):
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


def _unprepared_imports(project: Project, module: Module) -> list[ImportStatement]:
    """Those above any code that sets the environment, which a provider's library may read when it is imported."""
    imports = _plain_imports(module)
    above = [one for one in module.tree.body if one.lineno < imports[-1].lineno] if imports else []
    first = next((one for one in above if _sets_the_environment(project, one)), None)
    return [statement for statement in imports if first is None or statement.lineno <= first.lineno]


def _sets_the_environment(project: Project, statement: ast.stmt) -> bool:
    """Itself, or at the top level of the project's module that it imports."""
    if isinstance(statement, ImportStatement):
        found = [one for module in project.imports.run_by(statement) for one in module.fact(_environment_statements)]
    else:
        found = [statement] if statement in module_of(statement).fact(_environment_statements) else []
    return any(project.fact(Effects).of(one).first(Does.SETS_ENVIRONMENT) for one in found)


def _environment_statements(module: Module) -> list[ast.stmt]:
    """A quick sieve by their words."""
    body = module.tree.body if ENVIRONMENT_WORDS.search(module.text) else []
    running = (one for one in body if not isinstance(one, Function | ast.ClassDef | ImportStatement))
    return [one for one in running if isinstance(one, ast.Expr) or ENVIRONMENT_WORDS.search(text_of(one))]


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
