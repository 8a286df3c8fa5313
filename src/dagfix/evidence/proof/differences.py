"""Compares two loads of one file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest
from typing import Any

from dagfix.evidence.proof.across_versions import comparable, is_its_successor
from dagfix.evidence.proof.graphs import Pairing, Task, renamed
from dagfix.evidence.proof.intentions import ChangedField, Intentions
from dagfix.evidence.results import Difference, Migration, Unsteady
from dagfix.evidence.sandbox.assumptions import Setting
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.process import Message
from dagfix.evidence.sandbox.veil import in_other_runs
from dagfix.rewrite.engine.intended import Intended
from dagfix.words import some

_DOES_NOTHING = ("EmptyOperator", "DummyOperator")
_TASK_REFERENCE = re.compile(r"<task ([^<>]*)>")
_SHOWN_LENGTH = 70
_NOUNS = {"variable": "Variable", "connection": "Connection", "environment": "environment variable"}
_ABSENT = "not set"
_WITHHELD = "(withheld, since it may come from a real value)"


@dataclass
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    edited_functions: set[str] = field(default_factory=set)
    migrations: list[Migration] = field(default_factory=list)
    unsteady: list[Unsteady] = field(default_factory=list)

    @property
    def unintended(self) -> list[Difference]:
        return [difference for difference in self.differences if not difference.intended]


def compare_loads(path: str, before: Load, after: Load, intended: Sequence[Intended]) -> Comparison:
    """Both must have been described."""
    return _Comparer(path, before, after, intended).result


class _Comparer:
    def __init__(self, path: str, before: Load, after: Load, intended: Sequence[Intended]) -> None:
        self.result = Comparison()
        self._path = path
        self._veil = before.veil | after.veil
        self._intentions = Intentions(intended)
        self._read_by_the_parse = {*before.keys("variable"), *before.keys("connection")}
        self._unrendered: set[str] = set()
        old, new = before.description or {}, after.description or {}
        renames = self._intentions.renames
        pairings = [Pairing(old[dag_id], new[dag_id], renames) for dag_id in old if dag_id in new]
        self._pairs = {old: new for pairing in pairings for old, new in pairing.pairs.items()}
        self._dissolved = {name for pairing in pairings for name in pairing.dissolved}
        for dag_id in sorted(old.keys() ^ new.keys()):
            self._add(dag_id, None, "dag", "the DAG is gone" if dag_id in old else "the DAG is new")
        for pairing in pairings:
            self._dag(pairing, old[pairing.dag_id], new[pairing.dag_id])
        self._keys(before.settings, after.settings)
        self._names(before.answer.get("names"), after.answer.get("names"))
        if self._unrendered:
            listed = ", ".join(sorted(self._unrendered))
            self.result.unchecked.append(f"{listed} needs a real run to render, so its template was compared.")

    def _add(self, dag_id: str | None, task_id: str | None, name: str, text: str, intended: bool = False) -> None:
        hide = self._veil.hide
        difference = Difference(dag_id and hide(dag_id), task_id and hide(task_id), name, text, intended)
        self.result.differences.append(difference)

    def _add_field(self, changed: ChangedField, text: str = "") -> None:
        dag_id, tasks = changed.pairing.dag_id, changed.tasks
        owners = (tasks[0].name, tasks[1].name) if tasks else (dag_id, dag_id)
        text = text or self._in_words(owners, changed.name, changed.was, changed.now)
        task_id = tasks and changed.pairing.task_id(tasks[0].name)
        self._add(dag_id, task_id, self._veil.hide_field(changed.name), text, self._intentions.explain(changed))

    def _in_words(self, owners: tuple[str, str], name: str, was: str, now: str) -> str:
        is_function = name.removesuffix("()").strip("<>").isidentifier() and name.endswith("()")
        was, now = (
            value if value == _ABSENT or is_function or self._veil.shows(owner, name, value) else _WITHHELD
            for owner, value in zip(owners, (was, now), strict=True)
        )
        name = self._veil.hide_field(name)
        return f"{name} differs {_WITHHELD}" if was == now else _was_and_is(name, was, now)

    def _dag(self, pairing: Pairing, old: Message, new: Message) -> None:
        dag_id = pairing.dag_id
        for name, was, now in self._changed(old, new):
            self._add_field(ChangedField(name, was, now, pairing))
        for name in pairing.lost:
            self._add(dag_id, pairing.task_id(name), "task", "the task is gone")
        for name in pairing.added:
            if pairing.dissolved and pairing.new[name].facts["operator"] in _DOES_NOTHING:
                self._add(dag_id, pairing.task_id(name), "task", "a new empty task, as a gate or a join", intended=True)
            else:
                self._add(dag_id, pairing.task_id(name), "task", "the task is new")
        for old_name, new_name in pairing.pairs.items():
            self._task(pairing, pairing.old[old_name], pairing.new[new_name])
        for name, waited, waits in pairing.upstreams():
            for verb, others in (("no longer", waited - waits), ("now also", waits - waited)):
                if others:
                    listed = ", ".join(self._veil.hide(pairing.task_id(other)) for other in sorted(others)[:5])
                    self._add(dag_id, pairing.task_id(name), "upstream", f"{verb} waits for {listed}")
        if pairing.dissolved:
            self._migration(pairing)

    def _task(self, pairing: Pairing, old: Task, new: Task) -> None:
        dag_id, task_id = pairing.dag_id, pairing.task_id(old.name)
        was, now = old.facts["operator"], new.facts["operator"]
        if was != now and old.facts.get("is_portable") and is_its_successor(was, now):
            self._add(dag_id, task_id, "operator", f"was a {was}, is a {now}", intended=True)
        elif was != now:
            other_class = ChangedField("operator", was, now, pairing, (old, new))
            self._add_field(other_class, f"was a {was}, is a {now}")
            if not self._intentions.explain(other_class):
                return
        if old.facts["group"] != new.facts["group"] and not pairing.dissolved:
            was, now = (self._veil.hide(group) if (group := task.facts["group"]) else "None" for task in (old, new))
            self._add(dag_id, task_id, "task_group", _was_and_is("task_group", was, now))
        self._unrendered.update(new.facts["unrendered"])
        for name, was, now in self._changed(old.facts, new.facts):
            self._add_field(ChangedField(name, was, now, pairing, (old, new)))
        if self._waits_in_vain(old, new):
            self._add(dag_id, task_id, "external_dag_id", "it no longer waits for the same tasks")
        if old.is_subdag and new.is_subdag:
            for name, was, now in self._changed(old.facts["subdag"], new.facts["subdag"]):
                text = self._in_words((old.facts["subdag"]["dag_id"], new.facts["subdag"]["dag_id"]), name, was, now)
                self._add(dag_id, task_id, self._veil.hide_field(name), f"its SubDAG's {text}")

    def _changed(self, old: Message, new: Message) -> Iterator[tuple[str, str, str]]:
        """Of a DAG or a task: what differs in its arguments, its templates, and what its functions read."""
        if old.get("is_portable"):
            held = {f"rendered {name}": value for name, value in new.get("others", {}).items()} | new["fields"]
            fields = comparable(old["fields"], held).items()
            return ((name, was, now) for name, (was, now) in sorted(fields) if not self._is_same(was, now))
        both = old["reads"].keys() & new["reads"].keys()
        pairs = {name: (old["reads"][name], new["reads"][name]) for name in both}
        for name in old["fields"].keys() | new["fields"].keys():
            pairs[name] = old["fields"].get(name, _ABSENT), new["fields"].get(name, _ABSENT)
            if self._is_same(*pairs[name]) and (name in old["hidden"] or name in new["hidden"]):
                pairs[in_other_runs(name)] = self._hidden(old["hidden"].get(name, []), new["hidden"].get(name, []))
        for name in old["code"].keys() & new["code"].keys():
            (old_files, old_code), (new_files, new_code) = (
                zip(*side["code"][name], strict=True) for side in (old, new)
            )
            if set(old_code) != set(new_code):
                self.result.edited_functions.add(name)
                if set(old_files).isdisjoint(new_files) and set(old_code).isdisjoint(new_code):
                    pairs[f"{name}()"] = f"that of {old_files[0]}", f"another, of {new_files[0]}"
        return ((name, was, now) for name, (was, now) in sorted(pairs.items()) if not self._is_same(was, now))

    def _hidden(self, old: list[Any], new: list[Any]) -> tuple[str, str]:
        """What a template would do in other runs. It may gain choices on a value that the parse used to read."""
        known = {text for text, _ in old}
        kept = [text for text, keys in new if text in known or self._read_by_the_parse.isdisjoint(keys)]
        before, after = list(dict.fromkeys(text for text, _ in old)), list(dict.fromkeys(kept))
        differing = (pair for pair in zip_longest(before, after, fillvalue=_ABSENT) if not self._is_same(*pair))
        return next(differing, ("", ""))

    def _is_same(self, was: str, now: str) -> bool:
        return was == now or self._differs_by_renames(was, now)

    def _differs_by_renames(self, was: str, now: str) -> bool:
        if _TASK_REFERENCE.sub("", was) != _TASK_REFERENCE.sub("", now):
            return False
        return all(map(self._became, _TASK_REFERENCE.findall(was), _TASK_REFERENCE.findall(now)))

    def _became(self, old: str, new: str) -> bool:
        """Of a task in another file, only what the changes declare is known."""
        if old in self._pairs:
            return self._pairs[old] == new
        return old == new or any(renamed(old, rename) == new for rename in self._intentions.renames)

    def _waits_in_vain(self, old: Task, new: Task) -> bool:
        """Whether an ExternalTaskSensor still names a SubDAG that is gone, or has been pointed at other tasks."""
        if not (old.facts["waits_for"] and new.facts["waits_for"]):
            return False
        (old_dag, *old_ids), (new_dag, *new_ids) = old.facts["waits_for"], new.facts["waits_for"]
        if old_dag == new_dag or not old_ids:
            return new_dag in self._dissolved
        return not all(any(self._became(f"{old_dag}.{a}", f"{new_dag}.{b}") for b in new_ids) for a in old_ids)

    def _migration(self, pairing: Pairing) -> None:
        for name in sorted(pairing.dissolved):
            operator, task_id = pairing.old[name], pairing.task_id(name)
            text = "the SubDAG's tasks are now the DAG's own"
            self._add(pairing.dag_id, task_id, "task_id", text, self._intentions.inline_subdags)
            rule = operator.facts["fields"]["trigger_rule"]
            rules = {task.facts["fields"].get("trigger_rule") for task in pairing.entrances(operator)}
            if operator.upstream and rule not in rules and (rules or rule != "'all_success'"):
                rule = rule if self._veil.shows(name, "trigger_rule", rule) else "its trigger rule"
                self._add(pairing.dag_id, task_id, "trigger_rule", f"no task of the group starts on {rule}, as it did")
        hide = self._veil.hide
        moved = [(old, new) for old, new in pairing.pairs.items() if pairing.has_moved(pairing.old[old])]
        graphs = pairing.graph(pairing.old, self._veil), pairing.graph(pairing.new, self._veil)
        renames = tuple((hide(old), hide(new)) for old, new in moved)
        self.result.migrations.append(Migration(self._path, hide(pairing.dag_id), *graphs, renames))

    def _keys(self, old: Sequence[Setting], new: Sequence[Setting]) -> None:
        """Two keys may well give the same here, as where neither is set. A read that only goes may have moved."""
        for kind, noun in _NOUNS.items():
            was, now = ({each.key for each in side if each.kind == kind} for side in (old, new))
            if was - now and now - was:
                lost, gained = (some(sorted(map(self._veil.hide, keys)), 3) for keys in (was - now, now - was))
                self._add(None, None, "keys", f"it reads the {noun} {gained}, and no longer {lost}")

    def _names(self, old: Message | None, new: Message | None) -> None:
        if old is None:
            self.result.unchecked.append("Names were not checked: a module that a task imports did not finish loading.")
        elif new is None:
            self._add(None, None, "names", "a module that a task imports no longer finishes loading")
        else:
            known = {(path, name) for path, _, name in old["unresolved"]}
            for path, line, name in new["unresolved"]:
                if (path, name) not in known:
                    known.add((path, name))
                    verb = "fails" if " " in name else "is not defined"
                    self._add(None, None, "names", f"`{name}` {verb} at {path}:{line}")


def _was_and_is(name: str, was: str, now: str) -> str:
    alike = sum(1 for _ in takewhile(bool, map(str.__eq__, was, now)))
    start = max(alike - 20, 0) if max(len(was), len(now)) > _SHOWN_LENGTH else 0

    def shown(text: str) -> str:
        return "..." * (start > 0) + text[start : start + _SHOWN_LENGTH] + "..." * (len(text) > start + _SHOWN_LENGTH)

    return f"{name} was {shown(was)}, is {shown(now)}"
