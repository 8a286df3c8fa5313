"""Finds the fields that differ between two loads of the same code, and the line that makes each do so."""

from dataclasses import replace

from dagfix.evidence.proof.differences import compare_loads
from dagfix.evidence.results import Difference, Site, Unsteady
from dagfix.evidence.sandbox.loads import Load
from dagfix.evidence.sandbox.session import Sandbox

_MOST_LINES = 6


def unsteady_fields(sandbox: Sandbox, path: str, load: Load) -> list[Unsteady]:
    """`load` is of the after side. The clock is put forward for one line at a time, until all is explained."""

    def differing(later_at: list[Site]) -> dict[str, Difference]:
        again = sandbox.load(
            "after", path, True, load.always_placeholders, later_at=[[s.path, s.line] for s in later_at]
        )
        if again.description is None:
            return {}
        again = replace(again, answer={**again.answer, "names": load.answer.get("names")})
        found = compare_loads(path, load, again, ()).unintended
        # What only a task's function reads is not stored with the DAG.
        return {each.field: each for each in reversed(found) if each.dag_id and not each.field.endswith("()")}

    clock = [site for site, kind in load.chance.items() if kind == "clock"]
    draws = [site for site in load.chance if site not in clock]
    left = differing(clock) if load.description and load.chance else {}
    suspects = [*draws[:1], *clock[:_MOST_LINES]]
    found = []
    for site in suspects:
        if left:
            own = left if site == suspects[-1] else differing([site] if site in clock else [])
            for name in [name for name in left if name in own]:
                first = left.pop(name)
                found.append(Unsteady(first.dag_id, first.task_id, name, "clock" if site in clock else "random", site))
    return found
