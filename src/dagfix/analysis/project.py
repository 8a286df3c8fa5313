"""The whole project in memory: what a codemod is given."""

import ast
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from dagfix.analysis.airflow.classes import Classes
from dagfix.analysis.airflow.processes import FileSet, Phases
from dagfix.analysis.costs import NO_COSTS, Costs
from dagfix.analysis.flow.call_graph import CallGraph
from dagfix.analysis.libraries.installed import Libraries
from dagfix.analysis.python.hidden_uses import Exposure
from dagfix.analysis.python.import_graph import ImportGraph
from dagfix.analysis.python.locator import Locator
from dagfix.analysis.python.module import Module, parse_module
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.tree import guard_around, module_of, scope_of
from dagfix.catalog import Catalog
from dagfix.project.airflowignore import FILE_NAME, not_ignored, passes_safe_mode
from dagfix.project.release import patch_of
from dagfix.project.source import Source, Unreadable
from dagfix.project.workspace import Workspace

Fact = TypeVar("Fact")


class Project:
    """Immutable. Facts are computed on first use; those of one file are kept until that file changes."""

    def __init__(self, workspace: Workspace, costs: Costs = NO_COSTS) -> None:
        self.workspace = workspace
        self.costs = costs
        self.layout = workspace.layout
        self.settings = workspace.settings
        self.target = workspace.target
        self.catalog = Catalog(workspace.target, workspace.site_packages, workspace.oldest_possible)
        self.libraries = Libraries(workspace.site_packages)
        self.sources: Mapping[Path, Source] = workspace.sources
        parsed = [parse_module(source) for path, source in sorted(self.sources.items()) if path.suffix == ".py"]
        self.modules: Mapping[Path, Module] = {found.path: found for found in parsed if isinstance(found, Module)}
        self.unreadable = (*workspace.unreadable, *(found for found in parsed if isinstance(found, Unreadable)))
        self._locator = self._new_locator()
        self._facts: dict[Callable[[Project], Any], Any] = {}

    def with_files(self, files: Iterable[Module | Source]) -> "Project":
        """A project in which these files are replaced or new. Python files come parsed."""
        changed = object.__new__(Project)
        changed.__dict__.update({name: value for name, value in vars(self).items() if not hasattr(Project, name)})
        modules, sources = dict(self.modules), dict(self.sources)
        for file in files:
            sources[file.path] = file.source if isinstance(file, Module) else file
            if isinstance(file, Module):
                modules[file.path] = file
        changed.modules, changed.sources, changed._facts = modules, sources, {}
        if len(modules) != len(self.modules):
            changed._locator = changed._new_locator()
        return changed

    def discard(self, kept: Iterable["Project"]) -> None:
        """Frees at once what only this project holds. It cannot be used afterwards."""
        others = [project.modules for project in kept]
        for path, module in self.modules.items():
            if all(modules.get(path) is not module for modules in others):
                module.discard()
        # Facts refer to each other, and dagfix runs without the collector.
        built = [fact for kind, fact in self._facts.items() if isinstance(kind, type)]
        for fact in (*built, *(vars(self).get(name) for name in ("names", "imports", "classes", "calls", "phases"))):
            getattr(fact, "__dict__", {}).clear()
        self.__dict__.clear()

    def fact(self, compute: Callable[["Project"], Fact]) -> Fact:
        """`compute(self)`, computed once."""
        if compute not in self._facts:
            self._facts[compute] = compute(self)
        result: Fact = self._facts[compute]
        return result

    def place(self, node: ast.AST) -> str:
        """Its file and line, as messages show them."""
        return f"{self.file(node)}:{getattr(node, 'lineno', 1)}"

    def file(self, node: ast.AST) -> str:
        return self.layout.relative(module_of(node).path)

    @cached_property
    def names(self) -> Names:
        return Names(self.modules, self._locator)

    @cached_property
    def imports(self) -> ImportGraph:
        return ImportGraph(self.modules, self.names)

    @cached_property
    def classes(self) -> Classes:
        return Classes(self.names, self.catalog)

    @cached_property
    def exposure(self) -> Exposure:
        return Exposure(self.modules, self.unreadable, self.names, self.layout)

    @cached_property
    def calls(self) -> CallGraph:
        return CallGraph(self)

    @cached_property
    def phases(self) -> Phases:
        return Phases(self.modules, self.parsed_files, self.calls, self.names, self.classes, self.layout.is_test)

    @cached_property
    def parsed_files(self) -> frozenset[Path]:
        """Those that Airflow parses, now that changes may have added ignore lines or removed safe mode's words."""
        saved = self.workspace.sources
        edited = {path: source for path, source in self.sources.items() if source is not saved.get(path)}
        parsed = self.workspace.parsed_by_airflow
        parsed -= {
            path
            for path in parsed & edited.keys()
            if passes_safe_mode(saved[path].text, self.target) and not passes_safe_mode(edited[path].text, self.target)
        }
        if not any(path.name == FILE_NAME for path in edited):
            return parsed
        return self.not_ignored_in(self.layout.dag_folders, parsed)

    def not_ignored_in(self, folders: Iterable[Path], paths: Collection[Path]) -> frozenset[Path]:
        """Those of `paths` that Airflow meets when it scans these folders."""
        rules = {path: source.text for path, source in self.sources.items() if path.name == FILE_NAME}
        syntax = self.workspace.ignore_syntax
        return frozenset(path for folder in folders for path in not_ignored(folder, paths, rules, syntax, self.target))

    @cached_property
    def dag_files(self) -> frozenset[Path]:
        """The files that Airflow parses and that may build a DAG."""
        return frozenset(self.phases.paths(self.phases.dag_files))

    @cached_property
    def loaded_modules(self) -> list[Module]:
        """Those that are run when Airflow parses the DAG folder."""
        return [module for module in self.modules.values() if self.phases.running(module.scope)]

    @cached_property
    def import_roots(self) -> tuple[Path, ...]:
        """The layout's, and those that the imports of the loaded modules rely on."""
        roots = dict.fromkeys(map(str, self.layout.import_roots))
        for module in self.loaded_modules:
            for statement in module.import_statements:
                if isinstance(statement, ast.Import) or not statement.level:
                    roots.update({local.root: None for name in statement.names for local in self.names.located(name)})
        return tuple(map(Path, roots))

    def modules_run_by(self, files: FileSet) -> list[Module]:
        """Those of `loaded_modules` that one of these files runs."""
        own, shared = self._modules_by_loader
        candidates = sorted([*own.get(files.bit_length(), ()), *shared]) if files.bit_count() == 1 else None
        modules = self.loaded_modules if candidates is None else (self.loaded_modules[at] for at in candidates)
        return [module for module in modules if self.phases.running(module.scope) & files]

    @cached_property
    def _modules_by_loader(self) -> tuple[dict[int, list[int]], list[int]]:
        """Positions in `loaded_modules`: of those that one file runs, by its bit, and of the rest."""
        own: dict[int, list[int]] = {}
        shared: list[int] = []
        for position, module in enumerate(self.loaded_modules):
            files = self.phases.running(module.scope)
            (own.setdefault(files.bit_length(), []) if files.bit_count() == 1 else shared).append(position)
        return own, shared

    def loads(self, path: Path) -> frozenset[Path]:
        """The project's modules that parsing a file may run, itself included."""
        pending = [self.modules[path]] if path in self.modules else []
        found = set(pending)
        for module in pending:
            new = self._loaded_directly(module) - found
            found |= new
            pending += new
        return frozenset({path, *(module.path for module in found)})

    @cached_property
    def _loaded_directly(self) -> Callable[[Module], frozenset[Module]]:
        def runs(alias: ast.alias) -> bool:
            return bool(self.phases.parsing(alias)) or (scope_of(alias).outer is None and not guard_around(alias))

        return cache(
            lambda module: frozenset(
                one for alias, run in self.imports.of(module).items() if runs(alias) for one in run
            )
        )

    def may_change(self, path: Path) -> bool:
        """It is in PATH, or is a module of the project that a file in PATH loads."""
        # An upgrade follows a task to its template file, wherever in the project that is.
        is_template = self.workspace.upgrade is not None and path.suffix != ".py" and path in self.sources
        return path not in self.workspace.protected and (
            is_template or self.layout.in_scope(path) or path in self._reach
        )

    @cached_property
    def _reach(self) -> frozenset[Path]:
        """Imports in functions count: a module that only tasks load still has to follow a change."""
        pending = [
            module
            for path, module in self.modules.items()
            if self.phases.running(module.scope) and self.layout.in_scope(path)
        ]
        found = {module.path for module in pending}
        for module in pending:
            for statement in module.import_statements:
                new = [loaded for loaded in self.imports.run_by(statement) if loaded.path not in found]
                found.update(loaded.path for loaded in new)
                pending += new
        return frozenset(found)

    @property
    def pre_imports(self) -> bool:
        """Whether the DAG processor imports a DAG file's `airflow.*` modules once, before it forks."""
        section = "dag_processor" if self.at_least((3, 0)) else "scheduler"
        is_off = self.workspace.airflow_config.is_off(section, "parsing_pre_import_modules")
        is_missing = self.target == (3, 0) and patch_of(self.target) in range(4)  # it came back in 3.0.4
        return self.at_least((2, 6)) and not is_off and not is_missing

    def at_least(self, version: tuple[int, int]) -> bool:
        """Whether the target, or without one what the code imports, shows this version of Airflow or a later one."""
        return (self.target or self.workspace.oldest_possible) >= version

    def _new_locator(self) -> Locator:
        paths = [*self.modules, *(file.path for file in self.unreadable if file.path.suffix == ".py")]
        return Locator(self.layout, paths, self.modules)
