"""Decides each module after the modules that it imports: one of the project's own is heavy only if it stays so."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

from dagfix.analysis.libraries.heavy import can_be_preloaded
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_module
from dagfix.analysis.python.locator import Local
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import statement_of
from dagfix.rewrite.engine.change import Advice, Change, Skip
from dagfix.rewrite.engine.codemod import Blocked, skip_at
from dagfix.rewrite.engine.wording import dag_files
from dagfix_codemods.imports.groups import Group, grouped, library_of, maybe_heavy, top_level_aliases
from dagfix_codemods.imports.move import move
from dagfix_codemods.imports.own_modules import caveat_of_delay, modules_run


class Routes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._outcomes: dict[Module, list[Change | Skip]] = {}
        self._own_moves: dict[Module, list[tuple[Change, frozenset[str]]]] = {}
        self._staying: defaultdict[Module, set[str]] = defaultdict(set)
        """The heavy libraries that a module's own top level will still import."""
        self._weights: defaultdict[Module, frozenset[str]] = defaultdict(frozenset)
        """The same, with those that it loads through other modules, less what `preload` will make free."""

    def outcomes(self) -> Iterator[Change | Skip]:
        modules, phases = self._project.loaded_modules, self._project.phases
        for module in modules:
            self._decide(module)
        carrying = cache(lambda library: phases.file_set({m.path for m in modules if library in self._weights[m]}))
        for module in modules:
            yield from self._outcomes[module]
            for change, libraries in self._own_moves[module]:
                # No gain if every DAG file gets the libraries by another route.
                if change.caveat or any(phases.running(module.scope) & ~carrying(library) for library in libraries):
                    yield change

    def _decide(self, module: Module) -> None:
        if module not in self._outcomes:
            found = self._outcomes[module] = []  # stored first: modules may import each other
            for group in grouped(module, maybe_heavy(self._project, module), partial(library_of, self._project)):
                outcome = self._library(group)
                is_preloaded = self._project.pre_imports and all(map(can_be_preloaded, group.libraries))
                if isinstance(outcome, Change) or not is_preloaded:
                    found.append(outcome)
                if (isinstance(outcome, Skip) or outcome.caveat) and not is_preloaded:
                    self._staying[module].update(group.libraries)
            self._decide_own_modules(module)

    def _decide_own_modules(self, module: Module) -> None:
        """Such an import moves only if that takes a library out of the file's load."""
        groups = grouped(module, self._project.imports.of(module), self._heavy_module)
        movable = [group for group in groups if self._can_move(group)]
        planned = {group: self._own_module(group, movable) if group in movable else None for group in groups}
        weights = {group: frozenset().union(*map(self._weight, group.aliases)) for group in planned}
        fixed = frozenset(self._staying[module]).union(*(weights[group] for group in planned if not planned[group]))
        changes = {group: change for group, change in planned.items() if change and weights[group] - fixed}
        self._weights[module] = fixed.union(*(weights[group] for group in changes if changes[group].caveat))
        self._own_moves[module] = [(change, weights[group]) for group, change in changes.items()]

    def _weight(self, alias: ast.alias) -> frozenset[str]:
        modules = self._project.imports.run_by_name(alias)
        for module in modules:
            self._decide(module)
        if not any(self._weights[module] for module in modules):
            return frozenset()
        return frozenset().union(*(self._weights[module] for module in modules_run(self._project, alias)))

    def _library(self, group: Group) -> Change | Skip:
        try:
            return move(self._project, group)
        except Blocked as blocked:
            title = f"{group.label} is imported at parse time"
            return skip_at(statement_of(group.aliases[0]), group.label, title, blocked.obstacle)

    def _heavy_module(self, alias: ast.alias) -> str | None:
        if not self._weight(alias):
            return None
        is_submodule = any(isinstance(origin, Local) for origin in self._project.names.origins(alias))
        named = imported_module(alias)
        return f"{named.removesuffix('.')}.{alias.name}" if is_submodule and named != alias.name else named

    def _can_move(self, group: Group) -> bool:
        """No finding if it must stay: the library behind it has one."""
        try:
            move(self._project, group)
        except Blocked:
            return False
        return True

    def _own_module(self, group: Group, movable: list[Group]) -> Change | None:
        try:
            return move(self._project, group, caveat_of_delay(self._project, group, movable))
        except Blocked:
            return None

    def advice(self) -> Iterator[Advice]:
        phases = self._project.phases
        routes: defaultdict[str, dict[Module, int]] = defaultdict(dict)
        for module in self._project.loaded_modules:
            for library in self._staying[module]:
                routes[library][module] = phases.running(module.scope)
            for alias in maybe_heavy(self._project, module).difference(module.fact(top_level_aliases)):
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


def _union(by_module: dict[Module, int]) -> int:
    files = 0
    for some in by_module.values():
        files |= some
    return files
