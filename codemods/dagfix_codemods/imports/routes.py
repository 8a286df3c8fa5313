"""Decides each module after the modules that it imports: one of the project's own is heavy only if it stays so."""

import ast
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from dagfix.analysis.airflow.library_loads import LibraryLoads
from dagfix.analysis.airflow.processes import union
from dagfix.analysis.libraries.heavy import can_be_preloaded
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.import_graph import imported_module, imported_name
from dagfix.analysis.python.locator import Local
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import statement_of, symbol_of
from dagfix.rewrite.engine.change import Advice, Change, Skip
from dagfix.rewrite.engine.codemod import Blocked, skip_at
from dagfix.rewrite.engine.saving import Saving
from dagfix.rewrite.engine.wording import dag_files
from dagfix_codemods.imports.gains import Gains, Move
from dagfix_codemods.imports.groups import Group, grouped, library_of, top_level_aliases
from dagfix_codemods.imports.move import plan_move
from dagfix_codemods.imports.own_modules import caveat_of_delay, modules_run


class Routes:
    def __init__(self, project: Project) -> None:
        self._project, self._loads = project, project.fact(LibraryLoads)
        self._outcomes: dict[Module, list[Move | Skip]] = {}
        self._optional: list[Move] = []
        """Those that get no finding unless they pay: of the project's own modules, and of parts of a library."""
        self._staying: defaultdict[Module, set[str]] = defaultdict(set)
        """The heavy libraries that a module's own top level will still import."""
        self._weights: defaultdict[Module, frozenset[str]] = defaultdict(frozenset)
        """The same, with those that it loads through other modules, less what `preload` will make free."""

    def outcomes(self) -> Iterator[Change | Skip]:
        for module in self._project.loaded_modules:
            self._decide(module)
        found = [outcome for module in self._project.loaded_modules for outcome in self._outcomes[module]]
        moves = [*(outcome for outcome in found if isinstance(outcome, Move)), *self._optional]
        # A default change must pay without any decision. A decision may count on the others.
        results = self._weigh([move for move in moves if not move.change.caveat])
        # What is left of a library, once a part of it has moved, is for the next round.
        taken = {alias for move in results if isinstance(results[move], Change) for alias in move.group.aliases}
        moves = [move for move in moves if move in results or taken.isdisjoint(move.group.aliases)]
        if any(move.change.caveat for move in moves):
            results = {**self._weigh(moves), **results}
        outcomes = [outcome for outcome in found if isinstance(outcome, Skip)] + [results[move] for move in moves]
        yield from sorted(filter(None, outcomes), key=lambda outcome: (outcome.path, outcome.line))

    def _weigh(self, moves: list[Move]) -> dict[Move, Change | Skip | None]:
        """A module's own move is settled first, since the moves inside it may rest on whether it is still loaded."""
        results: dict[Move, Change | Skip | None] = {}
        optional = set(self._optional)
        while moves:
            gains = Gains(self._project, moves)
            idle = [move for move in moves if gains.slows_a_pass(move)]
            idle = idle or [move for move in moves if move in optional and not gains.pays(move)]
            is_last = not idle
            for move in idle or [move for move in moves if not gains.pays(move)]:
                obstacle = gains.why_not(move) if move not in optional and gains.is_loaded(move) else None
                results[move] = self._skip(move.group, obstacle) if obstacle else None
            moves = [move for move in moves if move not in results]
            if is_last:
                return results | {move: _with_saving(move.change, gains.saving(move)) for move in moves}
        return results

    def _decide(self, module: Module) -> None:
        if module not in self._outcomes:
            found = self._outcomes[module] = []  # stored first: modules may import each other
            for group in grouped(module, self._loads.imports_in(module), partial(library_of, self._project)):
                outcome = self._library(group)
                is_preloaded = self._project.pre_imports and all(map(can_be_preloaded, group.libraries))
                if isinstance(outcome, Move) or not is_preloaded:
                    found.append(outcome)
                if (isinstance(outcome, Skip) or outcome.change.caveat) and not is_preloaded:
                    self._staying[module].update(group.libraries)
                if self._project.costs and (isinstance(outcome, Skip) or outcome.change.caveat):
                    self._optional += self._part_that_can_move(group)
            self._decide_own_modules(module)

    def _part_that_can_move(self, group: Group) -> list[Move]:
        """One module of a library may be slow, and another that the parse needs quick. Only a profile can tell."""
        by_name = [[alias for alias in group.aliases if symbol_of(alias) is symbol] for symbol in group.symbols]
        aliases = [alias for own in by_name if self._is_safe(Group(group.libraries, tuple(own))) for alias in own]
        modules = (
            name if (name := imported_name(one)) in self._project.costs.module_seconds else imported_module(one)
            for one in aliases
        )
        part = Group(tuple(dict.fromkeys(modules)), tuple(aliases))
        is_a_part = aliases and part.label != group.label
        return [plan_move(self._project, part)] if is_a_part and self._is_safe(part) else []

    def _decide_own_modules(self, module: Module) -> None:
        """Such an import moves only if that takes a library out of the file's load."""
        groups = grouped(module, self._project.imports.of(module), self._heavy_module)
        movable = [group for group in groups if self._can_move(group)]
        planned = {group: self._own_module(group, movable) if group in movable else None for group in groups}
        weights = {group: frozenset().union(*map(self._weight, group.aliases)) for group in planned}
        fixed = frozenset(self._staying[module]).union(*(weights[group] for group in planned if not planned[group]))
        moves = [move for group, move in planned.items() if move and weights[group] - fixed]
        self._weights[module] = fixed.union(*(weights[move.group] for move in moves if move.change.caveat))
        self._optional += moves

    def _weight(self, alias: ast.alias) -> frozenset[str]:
        modules = self._project.imports.run_by_name(alias)
        for module in modules:
            self._decide(module)
        if not any(self._weights[module] for module in modules):
            return frozenset()
        return frozenset().union(*(self._weights[module] for module in modules_run(self._project, alias)))

    def _library(self, group: Group) -> Move | Skip:
        try:
            return plan_move(self._project, group)
        except Blocked as blocked:
            return self._skip(group, blocked.obstacle)

    def _skip(self, group: Group, obstacle: Obstacle) -> Skip:
        loads, first = self._loads, group.aliases[0]
        parts = (
            frozenset().union(*(loads.parts_of(imported_name(alias)) for alias in group.aliases)) - loads.today.ahead
        )
        files = self._project.phases.parsing(first).bit_count()
        skip = skip_at(statement_of(first), group.label, f"{group.label} is imported at parse time", obstacle)
        return replace(skip, costs=Saving(files, loads.seconds(parts) * files if loads.is_measured(parts) else None))

    def _heavy_module(self, alias: ast.alias) -> str | None:
        if not self._weight(alias):
            return None
        is_submodule = any(isinstance(origin, Local) for origin in self._project.names.origins(alias))
        named = imported_module(alias)
        return f"{named.removesuffix('.')}.{alias.name}" if is_submodule and named != alias.name else named

    def _can_move(self, group: Group) -> bool:
        """No finding if it must stay: the library behind it has one."""
        try:
            plan_move(self._project, group)
        except Blocked:
            return False
        return True

    def _is_safe(self, group: Group) -> bool:
        return self._can_move(group) and not plan_move(self._project, group).change.caveat

    def _own_module(self, group: Group, movable: list[Group]) -> Move | None:
        try:
            return plan_move(self._project, group, caveat_of_delay(self._project, group, movable))
        except Blocked:
            return None

    def advice(self) -> Iterator[Advice]:
        phases = self._project.phases
        routes: defaultdict[str, dict[Module, int]] = defaultdict(dict)
        for module in self._project.loaded_modules:
            for library in self._staying[module]:
                routes[library][module] = phases.running(module.scope)
            for alias in set(self._loads.imports_in(module)).difference(module.fact(top_level_aliases)):
                if (files := phases.parsing(alias)) and (name := library_of(self._project, alias)):
                    routes[name][module] = routes[name].get(module, 0) | files
        totals = {library: union(by_module.values()).bit_count() for library, by_module in routes.items()}
        lines = [
            f"{library}, by {dag_files(totals[library])}, through {self._listed(routes[library])}"
            for library in sorted(routes, key=lambda library: (-totals[library], library))
        ]
        if lines:
            yield Advice("Heavy libraries that are still imported at parse time:", tuple(lines))
        if measured := sorted(self._loads.measured_heavy):
            line = f"heavy-modules = {json.dumps([*self._project.settings.heavy_modules, *measured])}"
            yield Advice(
                "These measured slow. `check` and `--dry-run` will agree once the settings say so:", (line,), lasts=True
            )

    def _listed(self, by_module: dict[Module, int]) -> str:
        widest_first = sorted(by_module, key=lambda module: (-by_module[module].bit_count(), module.path))
        return ", ".join(self._project.layout.relative(module.path) for module in widest_first)


def _with_saving(change: Change, saving: Saving) -> Change:
    gain = f"{dag_files(saving.files)} no longer load{'s' * (saving.files == 1)} it"
    return replace(change, gain=gain, saves=saving)
