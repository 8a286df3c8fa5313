"""Which differences between two loads the changes have declared."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from dagfix.evidence.proof.graphs import Pairing, Task
from dagfix.rewrite.engine.intended import (
    DagArgument,
    FixedStartDate,
    InlinedSubDag,
    Intended,
    TaskArgument,
    WrappedCallable,
)

# A group has none of these, so a migration moves them to the parent. What they do shows in the rendered fields.
_LENT_TO_THE_PARENT = ("user_defined_macros", "user_defined_filters", "template_searchpath", "edge_info")


@dataclass(frozen=True, repr=False)
class ChangedField:
    """An attribute with two values, each as the probe encodes it. A task's class is its "operator"."""

    name: str
    was: str
    now: str
    pairing: Pairing
    tasks: tuple[Task, Task] | None = None
    """Before and after; None for an attribute of the DAG."""


class Intentions:
    def __init__(self, declared: Iterable[Intended]) -> None:
        self._declared = tuple(dict.fromkeys(declared))
        inlined = [each for each in self._declared if isinstance(each, InlinedSubDag)]
        self.inline_subdags = bool(inlined)
        self.renames = [rename for each in inlined for rename in each.renames]

    def explain(self, field: ChangedField) -> bool:
        return any(_explains(intended, field) for intended in self._declared)


def _explains(intended: Intended, field: ChangedField) -> bool:
    match intended:
        case TaskArgument(name, of_class, becomes):
            return (
                field.tasks is not None
                and field.name.removeprefix("rendered ").partition("[")[0] == name
                and of_class in (None, *field.tasks[0].facts["classes"])
                and becomes in (None, field.now)
            )
        case DagArgument(name):
            return field.tasks is None and field.name == name
        case WrappedCallable(name):
            now = field.tasks[1].facts["fields"].get("python_callable", "") if field.tasks else ""
            return field.name.removesuffix("()") == "python_callable" and name in re.findall(r"\w+", now)
        case FixedStartDate():
            return field.name in ("start_date", "next runs")
        case InlinedSubDag():
            if field.tasks is None:
                return bool(field.pairing.dissolved) and field.name in _LENT_TO_THE_PARENT
            return field.pairing.has_moved(field.tasks[0]) and _inherits(field.name, *field.tasks)


def _inherits(name: str, old: Task, new: Task) -> bool:
    """Whether a moved task merely takes this from the DAG that it has joined, as its SubDagOperator did."""
    if name in ("start_date", "end_date"):
        index = ("start_date", "end_date").index(name)
        holder = old.holder
        while holder and holder.facts["dates"][index] != new.facts["dates"][index]:
            holder = holder.holder
        return holder is not None
    return name.startswith("params[") and name not in old.facts["fields"]
