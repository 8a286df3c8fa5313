"""Compares two loads of one file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from dagfix.evidence.proof.graphs import Pairing, Task, renamed
from dagfix.evidence.results import Difference, Migration
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.process import Message
from dagfix.evidence.sandbox.secrets import Veil
from dagfix.rewrite.engine.change import Change

_ONLY_OF_SENSORS = ("mode", "timeout")
# A group has none of these, so a migration moves them to the parent. What they do shows in the rendered fields.
_LENT_TO_THE_PARENT = ("user_defined_macros", "user_defined_filters", "template_searchpath", "edge_info")
_DOES_NOTHING = ("EmptyOperator", "DummyOperator")
_TASK_REFERENCE = re.compile(r"<task ([^<>]*)>")
_SHOWN_LENGTH = 70


@dataclass
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    edited_functions: set[str] = field(default_factory=set)
    migrations: list[Migration] = field(default_factory=list)

    @property
    def unintended(self) -> list[Difference]:
        return [difference for difference in self.differences if not difference.intended]


def compare_loads(path: str, before: Load, after: Load, changes: Sequence[Change]) -> Comparison:
    """Both must have been described. `changes` are those that bear on this file, and say what is intended."""
    return _Comparer(path, before, after, changes).result


class _Comparer:
    def __init__(self, path: str, before: Load, after: Load, changes: Sequence[Change]) -> None:
        self.result = Comparison()
        self._path = path
        self._veil = before.veil | after.veil
        # ExternalTaskSensor keeps `external_task_id` also as `external_task_ids`.
        self._alters = {name + ending for change in changes for name in change.alters for ending in ("", "s")}
        self._unrendered: set[str] = set()
        old, new = before.description or {}, after.description or {}
        renames = [rename for change in changes for rename in change.renames]
        pairings = [Pairing(old[dag_id], new[dag_id], renames) for dag_id in old if dag_id in new]
        self._renames = renames
        self._pairs = {old: new for pairing in pairings for old, new in pairing.pairs.items()}
        self._dissolved = {name for pairing in pairings for name in pairing.dissolved}
        for dag_id in sorted(old.keys() ^ new.keys()):
            self._add(dag_id, None, "dag", "the DAG is gone" if dag_id in old else "the DAG is new")
        for pairing in pairings:
            self._dag(pairing, old[pairing.dag_id], new[pairing.dag_id])
        self._names(before.answer.get("names"), after.answer.get("names"))
        if self._unrendered:
            listed = ", ".join(sorted(self._unrendered))
            self.result.unchecked.append(f"{listed} needs a real run to render, so its template was compared.")

    def _add(self, dag_id: str | None, task_id: str | None, name: str, text: str, intended: bool = False) -> None:
        hide = self._veil.hide
        difference = Difference(dag_id and hide(dag_id), task_id and hide(task_id), hide(name), text, intended)
        self.result.differences.append(difference)

    def _dag(self, pairing: Pairing, old: Message, new: Message) -> None:
        dag_id = pairing.dag_id
        for name, text in self._changed(old, new):
            self._add(dag_id, None, name, text, intended=bool(pairing.dissolved) and name in _LENT_TO_THE_PARENT)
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
                    listed = self._veil.hide(", ".join(map(pairing.task_id, sorted(others)[:5])))
                    self._add(dag_id, pairing.task_id(name), "upstream", f"{verb} waits for {listed}")
        if pairing.dissolved:
            self._migration(pairing)

    def _task(self, pairing: Pairing, old: Task, new: Task) -> None:
        dag_id, task_id = pairing.dag_id, pairing.task_id(old.name)
        if old.facts["operator"] != new.facts["operator"]:
            self._add(dag_id, task_id, "task", f"was a {old.facts['operator']}, is a {new.facts['operator']}")
            return
        if old.facts["group"] != new.facts["group"] and not pairing.dissolved:
            was, now = (str(task.facts["group"]) for task in (old, new))
            self._add(dag_id, task_id, "task_group", _was_and_is("task_group", was, now, self._veil))
        self._unrendered.update(new.facts["unrendered"])
        for name, text in self._changed(old.facts, new.facts):
            declared = name.partition("[")[0] in self._alters and (old.facts["sensor"] or name not in _ONLY_OF_SENSORS)
            self._add(dag_id, task_id, name, text, declared or (pairing.has_moved(old) and _inherits(name, old, new)))
        if self._waits_in_vain(old, new):
            self._add(dag_id, task_id, "external_dag_id", "it no longer waits for the same tasks")
        if old.is_subdag and new.is_subdag:
            for name, text in self._changed(old.facts["subdag"], new.facts["subdag"]):
                self._add(dag_id, task_id, name, f"its SubDAG's {text}")

    def _changed(self, old: Message, new: Message) -> Iterator[tuple[str, str]]:
        """Of a DAG or a task: each argument that differs, and each value that its functions read on both sides."""
        edited = (name for name, code in old["code"].items() if new["code"].get(name, code) != code)
        self.result.edited_functions.update(edited)
        names = {
            "fields": old["fields"].keys() | new["fields"].keys(),
            "reads": old["reads"].keys() & new["reads"].keys(),
        }
        for part in names:
            for name in sorted(names[part]):
                was, now = old[part].get(name, "not set"), new[part].get(name, "not set")
                if was != now and not self._differs_by_renames(was, now):
                    yield name, _was_and_is(name, was, now, self._veil)

    def _differs_by_renames(self, was: str, now: str) -> bool:
        if _TASK_REFERENCE.sub("", was) != _TASK_REFERENCE.sub("", now):
            return False
        return all(map(self._became, _TASK_REFERENCE.findall(was), _TASK_REFERENCE.findall(now)))

    def _became(self, old: str, new: str) -> bool:
        """Of a task in another file, only what the changes declare is known."""
        if old in self._pairs:
            return self._pairs[old] == new
        return old == new or any(renamed(old, rename) == new for rename in self._renames)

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
            self._add(pairing.dag_id, task_id, "task_id", "the SubDAG's tasks are now the DAG's own", intended=True)
            rule = operator.facts["fields"]["trigger_rule"]
            rules = {task.facts["fields"].get("trigger_rule") for task in pairing.entrances(operator)}
            if operator.upstream and rule not in rules and (rules or rule != "'all_success'"):
                self._add(pairing.dag_id, task_id, "trigger_rule", f"no task of the group starts on {rule}, as it did")
        hide = self._veil.hide
        moved = [(old, new) for old, new in pairing.pairs.items() if pairing.has_moved(pairing.old[old])]
        graphs = pairing.graph(pairing.old, self._veil), pairing.graph(pairing.new, self._veil)
        renames = tuple((hide(old), hide(new)) for old, new in moved)
        self.result.migrations.append(Migration(self._path, hide(pairing.dag_id), *graphs, renames))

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


def _inherits(name: str, old: Task, new: Task) -> bool:
    """Whether a moved task merely takes this from the DAG that it has joined, as its SubDagOperator did."""
    if name in ("start_date", "end_date"):
        index = ("start_date", "end_date").index(name)
        holder = old.holder
        while holder and holder.facts["dates"][index] != new.facts["dates"][index]:
            holder = holder.holder
        return holder is not None
    return name.startswith("params[") and name not in old.facts["fields"]


def _was_and_is(name: str, was: str, now: str, veil: Veil) -> str:
    if veil.drawn:
        return f"{veil.hide(name)} differs (values are withheld, since the file reads real Variables or Connections)"
    alike = sum(1 for _ in takewhile(bool, map(str.__eq__, was, now)))
    start = max(alike - 20, 0) if max(len(was), len(now)) > _SHOWN_LENGTH else 0

    def shown(text: str) -> str:
        return "..." * (start > 0) + text[start : start + _SHOWN_LENGTH] + "..." * (len(text) > start + _SHOWN_LENGTH)

    return f"{name} was {shown(was)}, is {shown(now)}"
