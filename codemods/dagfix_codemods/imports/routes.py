"""Decides each module after the modules that it imports: one of the project's own is heavy only if it stays so."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.effects import Effects
from dagfix.analysis.exposure import Obstacle
from dagfix.analysis.import_graph import imported_module
from dagfix.analysis.locator import Local
from dagfix.analysis.module import Module
from dagfix.analysis.project import Project
from dagfix.analysis.scopes import Function
from dagfix.analysis.tree import module_of, scope_of, statement_of
from dagfix.rewrite.change import Advice, Change, Skip
from dagfix.rewrite.codemod import Blocked, skip_at
from dagfix.rewrite.wording import dag_files, excerpt
from dagfix_codemods.imports.groups import Group, grouped, library_of
from dagfix_codemods.imports.move import move


class Routes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._outcomes: dict[Module, list[Change | Skip]] = {}
        self._staying: defaultdict[Module, set[str]] = defaultdict(set)
        """The heavy libraries that a module's own top level will still import."""
        self._heavy: set[Module] = set()

    def outcomes(self, module: Module) -> list[Change | Skip]:
        if module not in self._outcomes:
            found = self._outcomes[module] = []  # stored first: modules may import each other
            for group in grouped(module, partial(library_of, self._project)):
                found.append(outcome := self._library(group))
                if isinstance(outcome, Skip) or outcome.caveat:
                    self._staying[module].update(group.libraries)
                    self._heavy.add(module)
            for group in grouped(module, self._heavy_module):
                change = self._own_module(group)
                found += [change] if change else []
                if change is None or change.caveat:
                    self._heavy.add(module)
        return self._outcomes[module]

    def _library(self, group: Group) -> Change | Skip:
        try:
            return move(self._project, group)
        except Blocked as blocked:
            title = f"{group.label} is imported at parse time"
            return skip_at(statement_of(group.aliases[0]), group.label, title, blocked.obstacle)

    def _heavy_module(self, alias: ast.alias) -> str | None:
        loaded = self._project.imports.run_by_name(alias)
        for module in loaded:
            self.outcomes(module)
        # The packages above the importer are loaded already.
        importer = module_of(alias).path
        foreign = [module for module in loaded if not _is_package_of(module, importer.parts)]
        if self._heavy.isdisjoint(foreign):
            return None
        is_submodule = any(isinstance(origin, Local) for origin in self._project.names.origins(alias))
        named = imported_module(alias)
        return f"{named.removesuffix('.')}.{alias.name}" if is_submodule and named != alias.name else named

    def _own_module(self, group: Group) -> Change | None:
        """No finding if it must stay: the library behind it has one."""
        try:
            change = move(self._project, group)
            caveat = self._effect_on_import(group)
        except Blocked:
            return None
        return move(self._project, group, caveat) if caveat else change

    def _effect_on_import(self, group: Group) -> str | None:
        project, importer = self._project, module_of(group.aliases[0])
        direct = [module for alias in group.aliases for module in project.imports.run_by_name(alias)]
        foreign = [module for module in direct if not _is_package_of(module, importer.path.parts)]
        paths = sorted(frozenset().union(*(project.loads(module.path) for module in foreign)))
        if importer.path in paths:
            raise Blocked(Obstacle.at(group.aliases[0], "the modules import each other"))
        for path in paths:
            survey = project.fact(Effects).on_import(project.modules[path])
            if path in project.dag_files and importer.path not in project.dag_files:
                raise Blocked(Obstacle.at(group.aliases[0], "it may be how a DAG is found"))
            if cause := survey.effect or survey.doubt:
                where = project.layout.relative(module_of(cause).path)
                return f"`{excerpt(cause)}` in {where} would run on first use, and in fewer tasks"
        return None

    def advice(self) -> Iterator[Advice]:
        phases = self._project.phases
        routes: defaultdict[str, dict[Module, int]] = defaultdict(dict)
        for module in self._project.loaded_modules:
            for library in self._staying[module]:
                routes[library][module] = phases.running(module.scope)
            for alias in module.fact(_aliases_in_functions):
                if (files := phases.parsing(alias)) and (name := library_of(self._project, alias)):
                    routes[name][module] = routes[name].get(module, 0) | files
        totals = {library: _union(by_module).bit_count() for library, by_module in routes.items()}
        lines = [
            f"{library}, by {dag_files(totals[library])}, through {self._listed(routes[library])}"
            for library in sorted(routes, key=lambda library: (-totals[library], library))
        ]
        if lines:
            yield Advice("Heavy libraries that are still imported at parse time:", tuple(lines))

    def _listed(self, by_module: dict[Module, int]) -> str:
        widest_first = sorted(by_module, key=lambda module: (-by_module[module].bit_count(), module.path))
        return ", ".join(self._project.layout.relative(module.path) for module in widest_first)


def _is_package_of(module: Module, importer: tuple[str, ...]) -> bool:
    folder = module.path.parts[:-1]
    return module.path.name == "__init__.py" and importer[: len(folder)] == folder and len(importer) > len(folder)


def _aliases_in_functions(module: Module) -> list[ast.alias]:
    return [alias for alias in module.nodes(ast.alias) if isinstance(scope_of(alias).unit.node, Function)]


def _union(by_module: dict[Module, int]) -> int:
    files = 0
    for some in by_module.values():
        files |= some
    return files
