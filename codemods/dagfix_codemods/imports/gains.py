"""What each of a set of moves saves, if all of them are made. One that saves nothing is not worth a diff."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dagfix.analysis.airflow.library_loads import WORTH_SAVING, LibraryLoads
from dagfix.analysis.airflow.processes import FileSet, union
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.import_graph import imported_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import module_of
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.saving import Saving
from dagfix_codemods.imports.groups import Group, top_level_aliases


@dataclass(frozen=True, eq=False)
class Move:
    group: Group
    change: Change
    calling: FileSet
    """The files whose parse calls a function that gets the import."""

    @property
    def module(self) -> Module:
        return module_of(self.group.aliases[0])


class Gains:
    def __init__(self, project: Project, moves: Sequence[Move]) -> None:
        self._project, self._loads = project, project.fact(LibraryLoads)
        self._moved = {alias: move.calling for move in moves for alias in move.group.aliases}
        self._after = self._loads.with_moved(self._moved)
        self._parts = {move: self._parts_behind(move) for move in moves}
        self._spared = {move: self._files_spared(move) for move in moves}
        claims: defaultdict[str, list[FileSet]] = defaultdict(list)
        for spared in self._spared.values():
            for part, files in spared.items():
                claims[part].append(files)
        self._shares = {part: union(own).bit_count() / sum(map(int.bit_count, own)) for part, own in claims.items()}

    def is_loaded(self, move: Move) -> bool:
        """False if another move takes its whole module out of every parse."""
        return bool(self._after.modules.get(move.module))

    def slows_a_pass(self, move: Move) -> bool:
        """The processor has the library because of this import, and some parse would still need it."""
        lost = (self._parts[move] - self._after.ahead) if move.module in self._loads.run_at_start else ()
        return self._loads.seconds(part for part in lost if self._after.parts.get(part)) >= WORTH_SAVING

    def pays(self, move: Move) -> bool:
        return self._loads.seconds(self._spared[move]) >= WORTH_SAVING

    def why_not(self, move: Move) -> Obstacle | None:
        """None for an import that costs too little to speak of."""
        if self._loads.seconds(self._parts[move]) < WORTH_SAVING:
            return None
        other = max(
            self._staying(move), key=lambda alias: self._shared_seconds(move, alias), default=move.group.aliases[0]
        )
        if self.slows_a_pass(move):
            reason = "the DAG processor loads it here once, for a parse that needs it"
            return Obstacle.at(other, reason, "keep it, until no parse needs it")
        return Obstacle.at(other, "another import loads it anyway", "move that one first, if no parse needs it")

    def saving(self, move: Move) -> Saving:
        spared, had = self._spared[move], self._loads.today.ahead
        files = union(spared.values()).bit_count()
        seconds: dict[str, float] = {}
        shared: dict[str, float] = {}
        for part, own in spared.items():
            share = self._shares[part]
            seconds[part] = self._loads.seconds([part]) * own.bit_count() * share
            if share < 1:
                top = part.partition(".")[0]
                shared[top] = shared.get(top, 0) + seconds[part]
        # A small part that two libraries have in common does not tie their moves together.
        pays_with = frozenset(top for top in shared if shared[top] >= sum(seconds.values()) / 4)
        if not self._loads.is_measured(spared):
            return Saving(files, pays_with=pays_with)
        warm = sum(spent for part, spent in seconds.items() if part not in had)
        return Saving(files, warm, sum(seconds.values()) / files, pays_with=pays_with)

    def _files_spared(self, move: Move) -> dict[str, FileSet]:
        loading = self._after.modules.get(move.module, 0) & ~move.calling
        return {part: files for part in self._parts[move] if (files := loading & ~self._after.parts.get(part, 0))}

    def _parts_behind(self, move: Move) -> frozenset[str]:
        """Of one of the project's own modules, those that stay at its top level and at that of its imports."""
        project, names, seen = self._project, set(), set()
        pending = list(move.group.aliases)
        for alias in pending:
            own = [module for module in project.imports.run_by_name(alias) if module not in seen]
            seen.update(own)
            pending += [one for module in own for one in module.fact(top_level_aliases) if one not in self._moved]
            names.update([] if project.imports.run_by_name(alias) else [imported_name(alias)])
        return frozenset().union(*map(self._loads.parts_of, names))

    def _staying(self, move: Move) -> Iterable[ast.alias]:
        loading = self._after.modules.get(move.module, 0)
        for module, files in self._after.modules.items():
            for alias in self._loads.imports_in(module) if files & loading else ():
                runs = self._moved.get(
                    alias, self._project.phases.parsing(alias) or alias in module.fact(top_level_aliases)
                )
                if runs and alias not in move.group.aliases and self._shared_seconds(move, alias):
                    yield alias

    def _shared_seconds(self, move: Move, alias: ast.alias) -> float:
        return self._loads.seconds(self._parts[move] & self._loads.parts_of(imported_name(alias)))
