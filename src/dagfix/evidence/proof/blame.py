"""Proves a rewrite. It drops each change that the proof shows to be wrong, and holds back each that it cannot show."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from dagfix.analysis.project import Project
from dagfix.evidence.options import Progress
from dagfix.evidence.proof.judgement import Judgement
from dagfix.evidence.proof.prover import Prover
from dagfix.evidence.proof.verdicts import verdicts_on
from dagfix.evidence.results import AllowUnproved, ChangeVerdict, Doubt, Rejection
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.rewrite.engine.intended import Intended
from dagfix.rewrite.engine.outcome import ChangeId, Finding, Rewrite

Replay = Callable[[set[ChangeId]], Rewrite]

_UNSTEADY = Doubt("it loads differently each time, even unchanged", "Make it build the same DAGs at every parse.")
_BUILDS_ON_ANOTHER = Doubt("it builds on a change that was not made", "Make that one first, and run dagfix again.")
_REJECTED_CURE = "Make the change by hand, or leave it with a suppression comment."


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
        self._dropped: dict[ChangeId, ChangeVerdict] = {}

    def run(self, allow_unproved: AllowUnproved) -> tuple[ChangeVerdict, ...]:
        """A verdict on each change that the rewrite began with; none if the proof is off."""
        approved = self.rewrite.applied
        self._lay_out(self.rewrite)
        self._judge_the_rest()
        if not self._sandbox.options.verify:
            return ()
        allowed: set[ChangeId] = set()
        as_a_whole = dict(self.judgements)
        while True:
            kept = {each.finding.id: each for each in verdicts_on(self.rewrite, self.judgements, self._project.layout)}
            unproved = [each for key, each in kept.items() if each.doubt and key not in allowed]
            allowed.update(each.finding.id for each in (allow_unproved(unproved) if unproved else ()))
            held = [replace(each, status="held_back") for each in unproved if each.finding.id not in allowed]
            if not held:
                break
            if self._dropped and self._sandbox.old_airflow:
                held = [replace(each, doubt=_BUILDS_ON_ANOTHER) for each in held]
            # What remains is other code than was proved, wherever it shares a file with these.
            self._drop(held)
            self._judge_the_rest()
        if self._sandbox.old_airflow:
            # How a file fails on the new Airflow without its changes tells nobody anything.
            self.judgements |= {
                path: as_a_whole[path] for path in as_a_whole if path in self.judgements and self.judgements[path].doubt
            }
        verdicts = kept | self._dropped
        return tuple(verdicts.get(f.id) or ChangeVerdict(f, "held_back", (), _BUILDS_ON_ANOTHER) for f in approved)

    def _judge_the_rest(self) -> None:
        title = "Comparing the DAGs before and after" if self._sandbox.options.verify else "Loading the new DAG files"
        while True:
            if pending := [path for path in self._files_to_judge() if path not in self.judgements]:
                self.judgements |= self._prover.judge_all(title, pending, partial(self._intended, self.rewrite))
            different = (path for path in sorted(self.judgements) if self.judgements[path].proof == "different")
            if (path := next(different, "")) == "":
                return
            if self._sandbox.old_airflow:
                self.judgements[path] = _as_a_doubt(self.judgements[path])
            else:
                self._reject_the_cause(path, self.judgements[path])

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

    def _intended(self, rewrite: Rewrite, path: str) -> list[Intended]:
        sandbox = self._sandbox
        loaded = sandbox.first_load(path).files if path in sandbox.files("before") else ()
        findings = self._bearing_on({path, *loaded, *sandbox.source.may_load(path)}, rewrite)
        return [each for finding in findings if finding.change for each in finding.change.intends]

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
            self.rejected.append(rejection := Rejection(finding, path, tuple(judgement.comparison.unintended)))
            del self.judgements[path]
            self._drop([ChangeVerdict(finding, "rejected", (path,), Doubt(rejection.reason, _REJECTED_CURE))])
        else:
            self.judgements[path] = Judgement(judgement.before, judgement.after, doubt=_UNSTEADY)
            self._lay_out(self.rewrite)

    def _first_to_break(
        self, path: str, suspects: Sequence[Finding], with_all: Judgement
    ) -> tuple[Finding, Judgement] | None:
        """Bisects in the order in which the changes were made, since a later one may build on an earlier one."""

        def with_first(count: int) -> Judgement:
            rewrite = self._without(suspects[count:])
            self._lay_out(rewrite)
            return self._prover.judge(path, self._intended(rewrite, path))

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

    def _drop(self, verdicts: Sequence[ChangeVerdict]) -> None:
        """Takes changes out of the rewrite, and forgets the judgements that were of them."""
        self._dropped.update((verdict.finding.id, verdict) for verdict in verdicts)
        old, self.rewrite = self.rewrite.changed, self._without([])
        self._lay_out(self.rewrite)
        new, parsed = self.rewrite.changed, set(self._sandbox.files("after"))
        changed = (path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
        paths = set(map(self._project.layout.relative, changed))
        self.judgements = {
            path: judgement
            for path, judgement in self.judgements.items()
            if paths.isdisjoint({path, *judgement.files}) and (judgement.after is not None) == (path in parsed)
        }

    def _without(self, findings: Sequence[Finding]) -> Rewrite:
        return self._replay({*self._dropped, *(finding.id for finding in findings)})

    def _lay_out(self, rewrite: Rewrite) -> None:
        self._sandbox.rewrite({path: source.encode() for path, source in rewrite.changed.items()})


def _as_a_doubt(judgement: Judgement) -> Judgement:
    """Half an upgrade loads on neither Airflow, so no one change can be blamed."""
    first, *others = judgement.comparison.unintended
    place = ".".join(filter(None, (first.dag_id, first.task_id)))
    cause = f"{place}: {first.text}".removeprefix(": ") + (f" (and {len(others):,} more)" if others else "")
    cure = "Do what is listed as remaining, and run it again. If the difference is fine, give --allow-unproved."
    kept = replace(
        judgement.comparison, differences=[each for each in judgement.comparison.differences if each.intended]
    )
    return replace(judgement, comparison=kept, doubt=Doubt(cause, cure))
