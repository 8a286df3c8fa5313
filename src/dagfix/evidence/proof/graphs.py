"""A DAG's tasks as one graph, SubDAGs included, and which task became which when SubDAGs became groups."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

from dagfix.evidence.results import GraphNode, TaskGraph
from dagfix.evidence.sandbox.process import Message
from dagfix.evidence.sandbox.veil import Veil
from dagfix.rewrite.engine.intended import Rename


@dataclass(frozen=True, repr=False)
class Task:
    name: str
    """`dag_id.task_id`, which a task keeps when its SubDAG becomes a group that prefixes ids."""
    place: tuple[str, ...]
    """The labels of the groups and SubDAGs around it, and its own. It keeps those in a group that does not."""
    holder: "Task | None"
    """The SubDagOperator that runs it."""
    group: str | None
    upstream: frozenset[str]
    facts: Message

    @property
    def is_subdag(self) -> bool:
        return bool(self.facts["subdag"])


def tasks_of(dag: Message, holder: Task | None = None) -> Iterator[Task]:
    prefix = dag["dag_id"] + "."
    for task_id, facts in dag["tasks"].items():
        task = Task(
            prefix + task_id,
            (*(holder.place if holder else ()), *".".join(facts["labels"]).split(".")),
            holder,
            prefix + facts["group"] if facts["group"] else holder.name if holder else None,
            frozenset(prefix + upstream for upstream in facts["upstream"]),
            facts,
        )
        yield task
        if task.is_subdag:
            yield from tasks_of(facts["subdag"], task)


class Pairing:
    """Two versions of one DAG."""

    def __init__(self, before: Message, after: Message, renames: Sequence[Rename]) -> None:
        self.dag_id: str = before["dag_id"]
        self.old = {task.name: task for task in tasks_of(before)}
        self.new = {task.name: task for task in tasks_of(after)}
        self.dissolved = {
            name
            for name, task in self.old.items()
            if task.is_subdag and not (name in self.new and self.new[name].is_subdag)
        }
        """The SubDagOperators that are gone."""
        self.pairs = self._pair(renames)
        paired = set(self.pairs.values())
        self.added = [name for name in self.new if name not in paired]
        self.lost = [name for name in self.old if name not in self.pairs and name not in self.dissolved]

    def task_id(self, name: str) -> str:
        return name.removeprefix(self.dag_id + ".")

    def has_moved(self, task: Task) -> bool:
        return task.holder is not None and task.holder.name in self.dissolved

    def upstreams(self) -> Iterator[tuple[str, set[str], set[str]]]:
        """Each task's old name, with what it waited for and waits for, both by new names.

        Through a gate or a join, a direct edge may be lost or gained, so there all ancestors are compared.
        """
        old_graph: Mapping[str, Collection[str]] = {name: task.upstream for name, task in self.old.items()}
        new_graph: Mapping[str, Collection[str]] = {name: task.upstream for name, task in self.new.items()}
        if not self.dissolved:
            for old, new in self.pairs.items():
                yield old, set(old_graph[old]), set(new_graph[new])
            return
        old_ancestors, new_ancestors = _reach(self._through_subdags()), _reach(new_graph)
        nearest, kept = _reach(new_graph, through=self.added), set(self.pairs.values())
        for old, new in self.pairs.items():
            direct = {self.pairs[name] for name in old_graph[old] if name in self.pairs}
            before = {self.pairs[name] for name in old_ancestors[old] if name in self.pairs}
            yield old, before, (new_ancestors[new] & kept) - (direct - nearest[new])

    def entrances(self, operator: Task) -> list[Task]:
        """The tasks that now wait directly for something that the operator waited for, and lead into its group."""
        members = {
            self.pairs[name] for name, task in self.old.items() if name in self.pairs and _inside(task, operator)
        }
        graph = {name: task.upstream for name, task in self.new.items()}
        nearest = _reach(graph, through=self.added)
        gates = {name for member in members for name in nearest[member] if name in self.added}
        gates |= {name for name in self.added if self.new[name].place[: len(operator.place)] == operator.place}
        return [self.new[name] for name in gates | {name for name in members if not graph[name] & (members | gates)}]

    def graph(self, tasks: Mapping[str, Task], veil: Veil) -> TaskGraph:
        def shown(name: str) -> str:
            return veil.hide(self.task_id(name))

        added = set(self.added) if tasks is self.new else set()
        nodes = (
            GraphNode(shown(name), task.facts["operator"], task.group and shown(task.group), name in added)
            for name, task in tasks.items()
        )
        edges = ((shown(upstream), shown(name)) for name, task in tasks.items() for upstream in sorted(task.upstream))
        return TaskGraph(tuple(nodes), tuple(edges))

    def _pair(self, renames: Sequence[Rename]) -> dict[str, str]:
        real = {name: task for name, task in self.old.items() if name not in self.dissolved}
        pairs = {name: name for name in real if name in self.new}
        free = {name: task for name, task in self.new.items() if name not in pairs}
        by_place = {task.place: name for name, task in free.items()}
        for name, task in real.items():
            if name not in pairs and task.holder and self.dissolved:
                candidates = [by_place.get(task.place), *(renamed(name, rename) for rename in renames)]
                if found := next((candidate for candidate in candidates if candidate in free), None):
                    pairs[name] = free.pop(found).name
        return pairs

    def _through_subdags(self) -> dict[str, set[str]]:
        """The old graph, in which a dissolved operator waits for its tasks, and they for what it waited for."""
        graph = {name: set(task.upstream) for name, task in self.old.items()}
        for name, task in self.old.items():
            holder = task.holder
            if holder and holder.name in self.dissolved:
                graph[holder.name].add(name)
            while holder and holder.name in self.dissolved:
                graph[name] |= holder.upstream
                holder = holder.holder
        return graph


def _inside(task: Task, operator: Task) -> bool:
    return task.holder is not None and (task.holder is operator or _inside(task.holder, operator))


def renamed(name: str, rename: Rename) -> str | None:
    found = re.fullmatch("(.*)".join(map(re.escape, rename.old.split("*"))), name)
    if found is None or rename.new.count("*") > len(found.groups()):
        return None
    # If the new id has fewer unknown parts, it has lost those at the front.
    parts = iter(found.groups()[len(found.groups()) - rename.new.count("*") :])
    return re.sub(r"\*", lambda _: next(parts), rename.new)


def _reach(graph: Mapping[str, Collection[str]], through: Collection[str] | None = None) -> dict[str, set[str]]:
    """What lies upstream of each node: all of it, or as far as paths lead `through` these nodes only."""
    found: dict[str, set[str]] = {}
    for name in TopologicalSorter(graph).static_order():
        direct = graph.get(name, ())
        found[name] = set(direct).union(*(found[up] for up in direct if through is None or up in through))
    return found
