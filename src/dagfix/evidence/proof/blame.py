"""Proves a rewrite, and drops each change that the proof shows to be wrong."""

from collections.abc import Callable, Sequence

from dagfix.analysis.project import Project
from dagfix.evidence.options import Progress
from dagfix.evidence.proof.prover import Judgement, Prover
from dagfix.evidence.results import Rejection
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.rewrite.engine.outcome import ChangeId, Finding, Rewrite

Replay = Callable[[set[ChangeId]], Rewrite]


class Trial:
    """Afterwards, the sandbox's after side holds `rewrite`, and no judgement is "different"."""

    def __init__(
        self, project: Project, rewrite: Rewrite, replay: Replay, sandbox: Sandbox, progress: Progress
    ) -> None:
        self.rewrite = rewrite
        self.rejected: list[Rejection] = []
        self.judgements: dict[str, Judgement] = {}
        self._project, self._replay, self._sandbox, self._progress = project, replay, sandbox, progress
        self._prover = Prover(sandbox)

    def run(self) -> None:
        self._lay_out(self.rewrite)
        title = "Comparing the DAGs before and after" if self._sandbox.options.verify else "Loading the DAG files"
        pending = self._files_to_judge()
        self._progress.stage(title, len(pending))
        while pending:
            path = pending[0]
            judgement = self.judgements[path] = self._judge(path, self.rewrite)
            if judgement.proof == "different":
                self._reject_the_cause(path, judgement)
                pending = [path for path in self._files_to_judge() if path not in self.judgements]
                self._progress.stage(title, len(pending))
            else:
                del pending[0]
                self._progress.advance()

    def _files_to_judge(self) -> list[str]:
        """Those that the user named, and any other that could notice a change, be it only when a task runs."""
        layout, sources = self._project.layout, self._project.sources
        changed = self.rewrite.changed.keys()
        modules = {path.parent.name if path.stem == "__init__" else path.stem for path in changed}
        before, after = set(self._sandbox.files("before")), set(self._sandbox.files("after"))

        def could_notice(path: str) -> bool:
            loads = self._project.loads(layout.root / path)
            texts = (sources[loaded].text for loaded in loads if loaded in sources)
            return not loads.isdisjoint(changed) or any(module in text for text in texts for module in modules)

        wanted = {path for path in before & after if layout.in_scope(layout.root / path) or could_notice(path)}
        return sorted(wanted | (before ^ after))

    def _judge(self, path: str, rewrite: Rewrite) -> Judgement:
        before = self._prover.before(path)
        findings = self._bearing_on({path, *(before.files if before else ())}, rewrite)
        return self._prover.judge(path, [each for f in findings if f.change for each in f.change.intends])

    def _bearing_on(self, files: set[str], rewrite: Rewrite) -> list[Finding]:
        paths = {self._project.layout.root / file for file in files}
        return [f for f in rewrite.applied if f.change and (f.path in paths or not paths.isdisjoint(f.change.paths))]

    def _reject_the_cause(self, path: str, judgement: Judgement) -> None:
        self._progress.stage(f"Finding the change that alters {path}")
        near = self._bearing_on({path, *judgement.files}, self.rewrite)
        found = self._first_to_break(path, near, judgement)
        found = found or self._first_to_break(path, self.rewrite.applied, judgement)
        if found:
            finding, judgement = found
            self.rejected.append(Rejection(finding, path, tuple(judgement.comparison.unintended)))
            del self.judgements[path]
        else:
            self.judgements[path] = Judgement(
                judgement.before, judgement.after, unproved_because="it loads differently each time, even unchanged"
            )
        earlier, self.rewrite = self.rewrite, self._without([])
        self._lay_out(self.rewrite)
        if found:
            self._forget_what_changed(earlier)

    def _first_to_break(
        self, path: str, suspects: Sequence[Finding], with_all: Judgement
    ) -> tuple[Finding, Judgement] | None:
        """Bisects in the order in which the changes were made, since a later one may build on an earlier one."""

        def with_first(count: int) -> Judgement:
            rewrite = self._without(suspects[count:])
            self._lay_out(rewrite)
            return self._judge(path, rewrite)

        if not suspects or with_first(0).proof == "different":
            return None
        good, bad, judgement = 0, len(suspects), with_all
        while bad - good > 1:
            middle = (good + bad) // 2
            if (tried := with_first(middle)).proof == "different":
                bad, judgement = middle, tried
            else:
                good = middle
        return suspects[bad - 1], judgement

    def _forget_what_changed(self, earlier: Rewrite) -> None:
        old, new = earlier.changed, self.rewrite.changed
        changed = [path for path in old.keys() | new.keys() if old.get(path) != new.get(path)]
        paths = set(map(self._project.layout.relative, changed))
        only_code = all(path.suffix == ".py" for path in changed)
        self.judgements = {
            path: judgement
            for path, judgement in self.judgements.items()
            if only_code and paths.isdisjoint({path, *judgement.files})
        }

    def _without(self, findings: Sequence[Finding]) -> Rewrite:
        return self._replay({finding.id for finding in (*findings, *(each.finding for each in self.rejected))})

    def _lay_out(self, rewrite: Rewrite) -> None:
        self._sandbox.rewrite({path: source.encode() for path, source in rewrite.changed.items()})
