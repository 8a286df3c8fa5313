"""Names in one DAG file the provider modules that only your own modules import.

## What it does

A provider module that the parse reaches only through the project's own modules gets an import, marked
`# noqa: F401`, in a DAG file that loads it anyway. As few files are changed as cover all such modules.

## Why

The DAG processor imports the `airflow.*` modules that stand at the top of any DAG file once, before it forks, and
keeps them for every file. It does not look into your own modules, so each file pays for their providers at each parse.

## What it leaves

- Everything, before Airflow 2.6, on 3.0.0 to 3.0.3, and where the project turns `parsing_pre_import_modules` off:
  these do not import ahead.
- A provider that is imported under `try` or `if`, since it may not be installed.
- A module of `airflow.contrib`, whose import alone loads nothing.

## Safety

The DAG file loaded the module already, so nothing new can fail. A worker gains nothing, and the DAG processor's own
memory grows by the provider's size.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator

from dagfix.analysis.libraries.heavy import can_be_preloaded
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import ImportStatement, pre_imported
from dagfix.analysis.python.module import Module
from dagfix.rewrite.engine.change import Change, Import
from dagfix.rewrite.engine.codemod import change_at
from dagfix.rewrite.engine.suppression import is_suppressed
from dagfix.rewrite.engine.wording import dag_files
from dagfix.rewrite.imports.kept import PRELOAD, kept_comment


def find(project: Project) -> Iterator[Change]:
    if not project.pre_imports:
        return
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
        yield change_at(
            _plain_imports(host)[0],
            "providers",
            f"Preload {providers[0] if len(providers) == 1 else f'{len(providers)} provider modules'}",
            needs=tuple(Import(host.path, provider, comment=kept_comment(PRELOAD)) for provider in providers),
            gain=f"imported once, not at each parse of {dag_files(len(gaining))}",
        )


def _loaders(project: Project) -> dict[str, set[Module]]:
    """For each provider module that is not imported ahead, the DAG files that are sure to load it."""
    parsed = [project.modules[path] for path in project.parsed_files if path in project.modules]
    ahead = frozenset().union(*(module.fact(pre_imported) for module in parsed))
    wanted = {
        module: providers
        for module in project.loaded_modules
        if (providers := set(filter(can_be_preloaded, module.fact(pre_imported))) - ahead)
    }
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
