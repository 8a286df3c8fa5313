"""Runs the codemods in memory: the part that `check`, `apply --dry-run` and `apply` share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from dagfix.analysis.costs import NO_COSTS, Costs
from dagfix.analysis.project import Project
from dagfix.errors import DagfixError
from dagfix.project.config import unknown
from dagfix.project.settings import Settings
from dagfix.project.source import Unreadable
from dagfix.project.workspace import Workspace
from dagfix.rewrite.engine import passes
from dagfix.rewrite.engine.codemod import Codemod
from dagfix.rewrite.engine.outcome import Answer, Approve, ChangeId, Dialogue, Rewrite
from dagfix_codemods import CODEMODS


def codemod_named(name: str, where: str = "", among: Sequence[Codemod] = CODEMODS) -> Codemod:
    by_name = {codemod.name: codemod for codemod in among}
    if name not in by_name:
        raise DagfixError(where + unknown("codemod", name, by_name))
    return by_name[name]


def choose_codemods(
    settings: Settings, select: Sequence[str], ignore: Sequence[str], among: Sequence[Codemod] = CODEMODS
) -> list[Codemod]:
    """In their fixed order. `--select` overrides the settings; `--ignore` adds to them."""
    for name in (*select, *ignore):
        codemod_named(name, among=among)
    for name in (*settings.select, *settings.ignore):
        codemod_named(name, "in the settings: ", among)
    selected = select or settings.select or [codemod.name for codemod in among]
    ignored = ignore if select else (*ignore, *settings.ignore)
    return [codemod for codemod in among if codemod.name in selected and codemod.name not in ignored]


@dataclass(frozen=True)
class Rewriter:
    workspace: Workspace
    codemods: Sequence[Codemod]
    costs: Costs = NO_COSTS

    @cached_property
    def project(self) -> Project:
        return Project(self.workspace, self.costs)

    def run(self, approve: Approve) -> Rewrite:
        run = partial(passes.run, self.project, self.codemods)
        return approve.conduct(run) if isinstance(approve, Dialogue) else run(approve)

    def replay(self, rewrite: Rewrite, refused: Collection[ChangeId] = ()) -> Rewrite:
        """The rewrite less some changes. Nobody is asked again, so a change that shows up only now is not made."""
        answers = {change: answer for change, answer in rewrite.answers.items() if change not in refused}
        return self.run(lambda proposal: answers.get(proposal.id, Answer.REFUSE))

    @cached_property
    def unreadable(self) -> list[Unreadable]:
        files = (file for file in self.project.unreadable if file.path not in self.workspace.protected)
        return sorted(files, key=lambda file: file.path)

    @property
    def unreadable_in_scope(self) -> list[Unreadable]:
        """An old script elsewhere in the repository should not fail a run."""
        return [file for file in self.unreadable if self.workspace.layout.in_scope(file.path)]
