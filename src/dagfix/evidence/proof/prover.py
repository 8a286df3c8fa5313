"""Loads files on both sides of a sandbox, and judges each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

from dagfix.evidence.proof.differences import Comparison, compare_loads
from dagfix.evidence.proof.judgement import Judgement
from dagfix.evidence.proof.unsteady import unsteady_fields
from dagfix.evidence.results import Difference, Doubt, LoadFailure
from dagfix.evidence.sandbox.assumptions import Assumption, Given, in_words, settings_in
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.session import Sandbox
from dagfix.rewrite.engine.intended import Intended
from dagfix.words import some

_NOT_COMPARED = Doubt("it was loaded but not compared (--no-verify)", "Leave out --no-verify.")
_UNSTEADY_IDS = Doubt("its DAG or task ids differ on each load", "Give them ids that are the same at every parse.")
_IF_DEFAULTS_ARE_NOT_TAKEN = "if the values that have defaults are set, or left out"
_MOST_ASSUMPTIONS = 4

IntendedIn = Callable[[str], Sequence[Intended]]


class Prover:
    """The before side never changes, so its loads are kept."""

    def __init__(self, sandbox: Sandbox, code_is_new: bool = False) -> None:
        """New code may need a placeholder in a form that the old did not. A codemod's output never does."""
        self._sandbox, self._source = sandbox, sandbox.source
        self._code_is_new = code_is_new
        self._describe = sandbox.options.verify
        self._before: dict[tuple[str, Assumption], Load] = {}
        self._by_chance: dict[tuple[str, Assumption], list[Difference]] = {}

    def judge_all(self, title: str, paths: Sequence[str], intended_in: IntendedIn) -> dict[str, Judgement]:
        sandbox = self._sandbox
        sandbox.first_loads([path for path in paths if path in sandbox.files("before")])
        first = sandbox.each(title, paths, lambda path: self._judge(path, intended_in(path)))
        differs = cache(sandbox.scratch.differs)
        others = {path: self._other_values(path, first[path], differs) for path in paths}

        def further(path: str) -> Judgement:
            judgement = self._with_other_values(path, first[path], others[path], intended_in(path))
            if judgement.after and not judgement.comparison.unintended:
                judgement.comparison.unsteady += unsteady_fields(sandbox, path, judgement.after)
            return judgement

        pending = [path for path, each in first.items() if others[path] or (each.has_dags and _has_chance(each))]
        return first | sandbox.each("Comparing them with other values and at another time", pending, further)

    def judge(self, path: str, intended: Sequence[Intended]) -> Judgement:
        """Not beside other loads."""
        first = self._judge(path, intended)
        return self._with_other_values(
            path, first, self._other_values(path, first, self._sandbox.scratch.differs), intended
        )

    def _load_before(self, path: str, assuming: Assumption) -> Load | None:
        sandbox = self._sandbox
        if (path, assuming) not in self._before and path in sandbox.files("before"):
            load = sandbox.load_somehow("before", path, True, assuming) if assuming else sandbox.first_load(path)
            self._before[path, assuming] = load
        return self._before.get((path, assuming))

    def _load_both(self, path: str, assuming: Assumption) -> tuple[Load | None, Load | None]:
        sandbox, before = self._sandbox, self._load_before(path, assuming)
        if path not in sandbox.files("after"):
            return before, None
        if before is None:
            return None, sandbox.load_somehow("after", path, self._describe, assuming)
        after = sandbox.load("after", path, self._describe, before.always_placeholders, assuming)
        if after.failure and self._code_is_new:
            again = sandbox.load_somehow("after", path, self._describe, assuming, with_other_values=False)
            if not again.failure:
                before = self._before[path, assuming] = sandbox.load("before", path, self._describe, (), assuming)
            after = again
        return before, after

    def _judge(self, path: str, intended: Sequence[Intended], assuming: Assumption = ()) -> Judgement:
        before, after = self._load_both(path, assuming)
        judgement = self._compare(path, before, after, intended, assuming)
        if judgement.proof == "same" and not judgement.has_dags and not assuming and self._source.may_build_dag(path):
            judgement = replace(judgement, doubt=_built_no_dag([load for load in (before, after) if load]))
        if judgement.doubt and judgement.doubt is not _NOT_COMPARED:
            judgement = replace(
                judgement, other_files=frozenset(self._source.may_load(path) | self._source.may_open(path))
            )
        return judgement

    def _compare(
        self, path: str, before: Load | None, after: Load | None, intended: Sequence[Intended], assuming: Assumption
    ) -> Judgement:
        if after and after.failure and not (before and _fails_anyway(before, after)):
            where = f" at {after.failure.site}" if after.failure.site else ""
            return _lost(before, after, f"it does not load afterwards: {after.failure.cause}{where}")
        if before and before.failure and self._sandbox.old_airflow and after and not after.failure:
            cause = f"it was checked on the new Airflow alone, where it loads; on the old one: {before.failure.cause}"
            return Judgement(before, after, doubt=Doubt(cause, "Read the diff, and then give --allow-unproved."))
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
        judgement = Judgement(
            before, after, compare_loads(path, before, after, intended), None, bool(before.description)
        )
        return self._without_chance(path, judgement, assuming) if judgement.comparison.unintended else judgement

    def _other_values(self, path: str, first: Judgement, differs: Callable[[str], bool]) -> list[Assumption]:
        """What else to load a file with, if it or anything that it may load has changed."""
        loads = [load for load in (first.before, first.after) if load]
        if not self._describe or first.comparison.unintended or any(load.description is None for load in loads):
            return []
        if not any(load.settings for load in loads):
            return []
        if not first.has_dags and not self._source.may_build_dag(path):
            return []  # a helper module, which the files that import it put to the test
        if not any(map(differs, first.files | self._source.may_load(path))):
            return []
        compared = self._source.assumptions(path, *(load.answer for load in loads))
        return [*self._as_if_set(first), *islice(compared, _MOST_ASSUMPTIONS)]

    def _as_if_set(self, first: Judgement) -> Iterator[Assumption]:
        """A read that took its default says nothing of its key. A codemod only moves reads; a hand may edit any."""
        before, after = first.before, first.after
        if not before or not after:
            return
        defaults = [each for each in before.settings if each.how == "default"]
        moved = set(before.keys("variable", "default")) - set(after.keys("variable"))
        groups = [[each for each in defaults if each.kind == "variable" and each.key in moved]]
        if self._code_is_new:
            groups += [[each for each in defaults if (each.kind == "entry") == of_json] for of_json in (False, True)]
        yield from dict.fromkeys(tuple(Given(each, each.name) for each in group) for group in groups if group)

    def _with_other_values(
        self, path: str, judgement: Judgement, others: list[Assumption], intended: Sequence[Intended]
    ) -> Judgement:
        comparison, pending = judgement.comparison, list(others)
        known = {each.name for load in (judgement.before, judgement.after) if load for each in load.settings}
        for assumption in pending:
            other = self._judge(path, intended, assumption)
            is_about_defaults = all(each.is_placeholder and each.setting.how == "default" for each in assumption)
            words = _IF_DEFAULTS_ARE_NOT_TAKEN if is_about_defaults else f"with {in_words(assumption)}"
            self._sandbox.seen.assumed.update(() if is_about_defaults else assumption)
            if other.comparison.unintended:
                comparison.differences += [replace(d, text=f"{d.text} ({words})") for d in other.comparison.unintended]
                return replace(judgement, other_files=judgement.other_files | other.files)
            if other.doubt and judgement.doubt:
                judgement = replace(
                    judgement, doubt=Doubt(f"it built no DAG, and {words} {other.doubt.cause}", other.doubt.cure)
                )
            elif other.doubt:
                comparison.unchecked.append(f"What it builds {words}, since then {other.doubt.cause}.")
            else:
                comparison.edited_functions |= other.comparison.edited_functions
                judgement = replace(
                    judgement,
                    doubt=None if other.has_dags else judgement.doubt,
                    has_dags=judgement.has_dags or other.has_dags,
                    other_files=judgement.other_files | other.files,
                )
                # A branch that was not taken before may read further settings.
                answers = [load.answer for load in (other.before, other.after) if load]
                for deeper in islice(self._source.assumptions(path, *answers), _MOST_ASSUMPTIONS):
                    new = tuple(given for given in deeper if given.setting.name not in known)
                    if new and len(pending) < len(others) + _MOST_ASSUMPTIONS and assumption + new not in pending:
                        pending.append(assumption + new)
                known.update(each.name for answer in answers for each in settings_in(answer))
        return judgement

    def _without_chance(self, path: str, judgement: Judgement, assuming: Assumption) -> Judgement:
        """What differs between two loads of the same code, such as a random id, is not held against a change."""
        if (path, assuming) not in self._by_chance:
            again = self._sandbox.load("before", path, True, (), assuming)
            self._by_chance[path, assuming] = compare_loads(path, self._before[path, assuming], again, ()).unintended
        comparison = judgement.comparison
        unsteady = {(each.dag_id, each.task_id, each.field) for each in self._by_chance[path, assuming]}
        if any(name in ("dag", "task") for _, _, name in unsteady):
            return Judgement(judgement.before, judgement.after, doubt=_UNSTEADY_IDS, has_dags=True)
        comparison.differences = [d for d in comparison.differences if (d.dag_id, d.task_id, d.field) not in unsteady]
        if unsteady:
            names = ", ".join(sorted({name for _, _, name in unsteady}))
            comparison.unchecked.append(f"{names} differs on each load of the same code, so it was not compared.")
        return judgement


def _has_chance(judgement: Judgement) -> bool:
    return bool(judgement.after and judgement.after.chance)


def _built_no_dag(loads: Sequence[Load]) -> Doubt:
    options = {"environment": "--env", "variable": "--variables", "connection": "--connections"}
    wanted = {
        f"{load.veil.hide(each.key)} ({options[each.kind]})": None
        for load in loads
        for each in load.settings
        if each.how != "value" and each.kind in options
    }
    give = f"Give the production values of {some(list(wanted), 5)}" if wanted else "Give it what it has in production"
    return Doubt("it built no DAG", f"{give}. If it never builds one, list it in .airflowignore.")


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
