"""Runs the codemods in order until none finds anything new. Every mode takes this one path."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.project.source import Source
from dagfix.rewrite.edit.splice import Claims
from dagfix.rewrite.engine.change import Advice, Change, Freed, Skip
from dagfix.rewrite.engine.codemod import Codemod
from dagfix.rewrite.engine.findings import Findings
from dagfix.rewrite.engine.idle import idle_changes
from dagfix.rewrite.engine.outcome import Answer, Approve, ChangeId, Proposal, Rewrite
from dagfix.rewrite.engine.render import InvalidCode, Renderer, source_of
from dagfix.rewrite.engine.review_comments import open_reviews, with_review_comments
from dagfix.rewrite.engine.suppression import is_suppressed, suppressing_edit
from dagfix.rewrite.style import Styled

# Far above what real code takes; only a codemod that undoes its own work gets here.
_MAX_ROUNDS = 200
# Python parses expressions about 3,000 levels deep, and the analysis takes a few frames for each.
_RECURSION_LIMIT = 12_000


def run(project: Project, codemods: Sequence[Codemod], approve: Approve) -> Rewrite:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    passes = _Passes(project, approve)
    passes.run(codemods)
    if idle := set(idle_changes(project, passes.project, passes.findings.all())):
        passes = _Passes(project, approve, passes.answers, idle)
        passes.run(codemods)
    sources, findings = with_review_comments(project, passes.project, passes.findings.all())
    changed = {path: new for path, new in sources.items() if new != project.sources.get(path)}
    styled = Styled(project.workspace, changed)
    return Rewrite(styled, tuple(map(styled.with_lines_as_written, findings)), passes.findings.advice(), passes.answers)


def _stages(codemods: Sequence[Codemod]) -> list[list[Codemod]]:
    stages: list[list[Codemod]] = []
    for codemod in codemods:
        if stages and codemod.feeds_back:
            stages[-1].append(codemod)
        else:
            stages.append([codemod])
    return stages


class _Passes:
    def __init__(
        self,
        project: Project,
        approve: Approve,
        answers: Mapping[ChangeId, Answer] | None = None,
        idle: Collection[ChangeId] = (),
    ) -> None:
        self.project = self._original = project
        self.answers = dict(answers or {})
        self._idle = idle
        self.findings = Findings(project)
        self._approve = approve
        self._invalid: set[ChangeId] = set()
        self._rounds = 0

    def run(self, codemods: Sequence[Codemod]) -> None:
        for stage in _stages(codemods):
            finished_on: dict[Codemod, Project] = {}
            while pending := [codemod for codemod in stage if finished_on.get(codemod) is not self.project]:
                for codemod in pending:
                    while self._round(codemod):
                        pass
                    finished_on[codemod] = self.project

    def _round(self, codemod: Codemod) -> bool:
        """Offers every change that does not overlap one accepted before it. True if the project changed."""
        self.findings.start_round(codemod.name, self.project)
        changes = list(
            self._allowed(codemod.name, chain(codemod.find(self.project), open_reviews(self.project, codemod.name)))
        )
        if not changes:
            return False
        renderer = Renderer.of(self.project)
        claims: defaultdict[Path, Claims] = defaultdict(Claims)
        accepted: list[tuple[Change, Answer]] = []
        for change in changes:
            if any(claims[edit.path].conflicts(edit) for edit in change.edits):
                continue
            answer = self._answer(codemod.name, change, renderer, accepted)
            if answer in (Answer.REFUSE, Answer.DECLINE):
                self.findings.refused(change, partial(renderer.preview, (), change, {}), answer is Answer.DECLINE)
                continue
            made = change if answer is Answer.ACCEPT else self._suppression(codemod.name, change)
            accepted.append((made, answer))
            for edit in made.edits:
                claims[edit.path].add(edit)
        self._rounds += bool(accepted)
        return bool(accepted) and self._rounds <= _MAX_ROUNDS and self._apply(codemod.name, accepted, renderer)

    def _answer(
        self, codemod: str, change: Change, renderer: Renderer, accepted: list[tuple[Change, Answer]]
    ) -> Answer:
        if _id(codemod, change) not in self.answers:
            count, modules = len(accepted), self.project.modules

            def preview() -> list[tuple[Source, Source]]:
                return renderer.preview([made for made, _ in accepted[:count]], change, modules)

            proposal = Proposal(codemod, change, preview)
            self.answers[proposal.id] = self._approve(proposal)
        return self.answers[_id(codemod, change)]

    def _apply(self, codemod: str, accepted: list[tuple[Change, Answer]], renderer: Renderer) -> bool:
        modules = self.project.modules
        try:
            files = renderer.render([change for change, _ in accepted], modules)
        except InvalidCode:
            self._invalid.add(_id(codemod, _first_invalid([change for change, _ in accepted], renderer, self.project)))
            return True
        for change, answer in accepted:
            if answer is Answer.ACCEPT:
                self.findings.applied(change, partial(renderer.preview, (), change, {}))
        changed = [file for path, file in files.items() if source_of(file) != self.project.sources.get(path)]
        if changed:
            before, self.project = self.project, self.project.with_files(changed)
            if before is not self._original:
                before.discard(kept=(self._original, self.project))
        return bool(changed)

    def _allowed(self, codemod: str, found: Iterable[Change | Skip | Advice]) -> Iterable[Change]:
        """Records all else, and leaves a change that would edit what it may not."""
        project = self.project
        for item in found:
            if isinstance(item, Advice):
                self.findings.advise(item)
            elif not project.may_change(item.path) or is_suppressed(project, codemod, item.path, item.line):
                continue
            elif isinstance(item, Skip):
                self.findings.left(item)
            elif skip := self._obstacle(codemod, item):
                self.findings.left(skip)
            else:
                yield replace(item, frees=tuple(freed for freed in item.frees if self._may_free(freed)))

    def _obstacle(self, codemod: str, change: Change) -> Skip | None:
        def skip(reason: str, cure: str) -> Skip:
            return Skip(change.path, change.line, change.subject, change.title, reason, cure, column=change.column)

        if _id(codemod, change) in self._invalid:
            return skip("dagfix could not write it as valid code", "this is a fault in dagfix: please report it")
        if _id(codemod, change) in self._idle:
            return skip("it would save nothing, since the library is loaded anyway", "move its other imports first")
        for path in sorted(change.paths):
            shown = self.project.layout.relative(path)
            if path in self.project.workspace.protected or is_suppressed(self.project, codemod, path):
                return skip("it needs a change in an excluded file", f"stop excluding {shown}")
            if path in self.project.sources and not self.project.may_change(path):
                return skip("it needs a change in a file outside PATH", f"add {shown} to PATH")
        return None

    def _may_free(self, freed: Freed) -> bool:
        symbol = self.project.modules[freed.path].scope.symbols.get(freed.name)
        if freed.gone or freed.scope or symbol is None:
            return freed.gone or bool(freed.scope)
        return not self.project.names.takers(symbol) and not self.project.exposure.of_name(symbol)

    def _suppression(self, codemod: str, change: Change) -> Change:
        edit = suppressing_edit(self.project.modules[change.path], codemod, change.line)
        return Change(change.path, change.line, change.subject, change.title, (edit,))


def _id(codemod: str, change: Change) -> ChangeId:
    return codemod, change.path, change.subject


def _first_invalid(changes: list[Change], renderer: Renderer, project: Project) -> Change:
    for count, change in enumerate(changes, 1):
        try:
            renderer.render(changes[:count], project.modules, change.paths)
        except InvalidCode:
            return change
    return changes[-1]
