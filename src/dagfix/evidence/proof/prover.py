"""Loads files on both sides of a sandbox, and judges each."""

from collections.abc import Sequence
from dataclasses import replace

from dagfix.evidence.proof.differences import Comparison, compare_loads
from dagfix.evidence.proof.judgement import Judgement
from dagfix.evidence.proof.source_facts import SourceFacts
from dagfix.evidence.results import Difference, Doubt, LoadFailure
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.rewrite.engine.intended import Intended

_NOT_COMPARED = Doubt("it was loaded but not compared (--no-verify)", "Leave out --no-verify.")
_UNSTEADY_IDS = Doubt("its DAG or task ids differ on each load", "Give them ids that are the same at every parse.")
_BUILT_NO_DAG = "it built no DAG"


class Prover:
    """The before side never changes, so its loads are kept."""

    def __init__(self, sandbox: Sandbox, source: SourceFacts, code_is_new: bool = False) -> None:
        """New code may need a placeholder in a form that the old did not. A codemod's output never does."""
        self._sandbox = sandbox
        self._source = source
        self._code_is_new = code_is_new
        self._describe = sandbox.options.verify
        self._before: dict[str, Load] = {}
        self._unsteady: dict[str, list[Difference]] = {}

    def before(self, path: str) -> Load | None:
        if path not in self._before and path in self._sandbox.files("before"):
            self._before[path] = self._sandbox.first_load(path)
        return self._before.get(path)

    def judge(self, path: str, intended: Sequence[Intended]) -> Judgement:
        judgement = self._judge(path, intended)
        if judgement.proof == "same" and not judgement.has_dags and self._source.may_build_dag(path):
            judgement = replace(judgement, doubt=Doubt(_BUILT_NO_DAG, "Give the values that it needs."))
        if judgement.doubt and judgement.doubt is not _NOT_COMPARED:
            judgement = replace(judgement, other_files=judgement.other_files | self._source.may_load(path))
        return judgement

    def _judge(self, path: str, intended: Sequence[Intended]) -> Judgement:
        before, after = self.before(path), None
        if path in self._sandbox.files("after"):
            after = self._sandbox.load("after", path, self._describe, before.always_placeholders if before else ())
        if after and after.failure and self._code_is_new:
            after = self._sandbox.load_somehow("after", path, self._describe)
            if before and not after.failure:
                before = self._before[path] = self._sandbox.load("before", path, self._describe)
        if after and after.failure and not (before and _fails_anyway(before, after)):
            where = f" at {after.failure.site}" if after.failure.site else ""
            return _lost(before, after, f"it does not load afterwards: {after.failure.cause}{where}")
        if before and before.failure:
            return Judgement(before, after, doubt=_not_loaded(before.failure, after.failure if after else None))
        if self._code_is_new and not self._describe:
            # A pull request may well add or remove a DAG. A codemod may not.
            return Judgement(before, after, doubt=_NOT_COMPARED)
        if not before or not after:
            return Judgement(before, after, _on_one_side(before, after))
        if not self._describe:
            return Judgement(before, after, _lost_dags(before, after), _NOT_COMPARED)
        if before.description is None:
            cure = "Allow more time with --file-timeout." if before.answer.get("late") else "Please report this."
            return Judgement(before, after, doubt=Doubt(f"its DAGs could not be described ({_why(before)})", cure))
        if after.description is None:
            return _lost(before, after, f"its DAGs can no longer be described ({_why(after)})")
        comparison = compare_loads(path, before, after, intended)
        if not comparison.unintended:
            comparison.differences += self._with_defaults_overridden(path, before, after, intended)
        return self._without_chance(path, Judgement(before, after, comparison, has_dags=bool(before.description)))

    def _with_defaults_overridden(
        self, path: str, before: Load, after: Load, intended: Sequence[Intended]
    ) -> list[Difference]:
        """A read that took its default says nothing of its key, so those that have moved are also tried as if set."""
        moved = set(before.keys("variable", "default")) - set(after.keys("variable"))
        if not moved:
            return []
        old = self._sandbox.load("before", path, describe=True, as_if_set=moved)
        if old.description is None:
            return []
        new = self._sandbox.load("after", path, describe=True, as_if_set=moved | before.always_placeholders)
        found = compare_loads(path, old, new, intended).unintended
        return [replace(each, text=f"{each.text} (if the Variables that have defaults are set)") for each in found]

    def _without_chance(self, path: str, judgement: Judgement) -> Judgement:
        """What differs between two loads of the same code, such as a random id, is not held against a change."""
        comparison = judgement.comparison
        if not comparison.unintended:
            return judgement
        if path not in self._unsteady:
            again = self._sandbox.load("before", path, describe=True)
            self._unsteady[path] = compare_loads(path, self._before[path], again, ()).unintended
        unsteady = {(each.dag_id, each.task_id, each.field) for each in self._unsteady[path]}
        if any(name in ("dag", "task") for _, _, name in unsteady):
            return Judgement(judgement.before, judgement.after, doubt=_UNSTEADY_IDS)
        comparison.differences = [d for d in comparison.differences if (d.dag_id, d.task_id, d.field) not in unsteady]
        if unsteady:
            names = ", ".join(sorted({name for _, _, name in unsteady}))
            comparison.unchecked.append(f"{names} differs on each load of the same code, so it was not compared.")
        return judgement


def _on_one_side(before: Load | None, after: Load | None) -> Comparison:
    if before:
        return Comparison([Difference(dag.dag_id, None, "dag", "the DAG is gone") for dag in before.parse().dags])
    dags = after.parse().dags if after else ()
    return Comparison([Difference(dag.dag_id, None, "dag", "the DAG is new") for dag in dags])


def _lost_dags(before: Load, after: Load) -> Comparison:
    return Comparison() if after.parse().dags else _on_one_side(before, None)


def _why(load: Load) -> str:
    return str(load.answer.get("fault") or ("it took too long" if load.answer.get("late") else "the process ended"))


def _fails_anyway(before: Load, after: Load) -> bool:
    """Whether the environment may be why neither side loads. It never causes a syntax error on one side only."""
    return bool(before.failure) and (before.has_syntax_error or not after.has_syntax_error)


def _not_loaded(before: LoadFailure, after: LoadFailure | None) -> Doubt:
    if after is None:
        return Doubt(f"it does not load before: {before.cause}", before.cure)
    if after.cause == before.cause:
        return Doubt(f"it loads on neither side: {before.cause}", before.cure)
    return Doubt(f"it loads on neither side: before, {before.cause}; afterwards, {after.cause}", before.cure)


def _lost(before: Load | None, after: Load, text: str) -> Judgement:
    return Judgement(before, after, Comparison([Difference(None, None, "load", text)]))
