"""How many tasks may run at once. The child had a cap of its own, and in a group its tasks share the parent's."""

import ast
from math import inf, prod

from dagfix.analysis.airflow.task import Form, Task
from dagfix.analysis.flow.frames import Bound, Frame
from dagfix.analysis.python.scopes import Comprehension
from dagfix.analysis.python.tree import ancestors, blocks_around, parent
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.find.program import real
from dagfix_codemods.subdags.migration import Migration

_CAPS = ("concurrency", "max_active_tasks")
_STOCK_CAP = 16


def report_caps(migration: Migration, site: Site) -> None:
    """Only a cap that is written down, and that the tasks can reach, matters."""
    program = site.program
    own, theirs = (
        [one for one in of(*_CAPS) if not program.is_unset(*one)] for of in (site.child_argument, site.parent_argument)
    )
    if not own and not theirs:
        return
    option = migration.project.workspace.airflow_config.get("core", "max_active_tasks_per_dag")
    default = (option and option.number) or _STOCK_CAP
    (own_low, own_high), (low, high) = _range(own, default), _range(theirs, default)
    width = _most_at_once(migration, site)
    is_same = {ast.dump(value) for value, _ in own} == {ast.dump(value) for value, _ in theirs}
    is_alone = len(site.parent_dag.operators) == 1 and not site.occurrences[0].place.repeats
    if own and own_low < min(width, high) and not is_same:
        migration.lose("the child's `concurrency` no longer caps its tasks; a pool can", own[0][0])
    elif (low < min(width, own_high) and not is_same) or (low == 1 and not is_alone):
        migration.lose(
            "the parent's `concurrency` counted the SubDAG as one task, and now caps all of its", (theirs or own)[0][0]
        )


def _range(given: list[Bound], default: float) -> tuple[float, float]:
    numbers = [value.value if isinstance(value, ast.Constant) else None for value, _ in given] or [default]
    known = [number for number in numbers if isinstance(number, int | float)]
    return (min(known), max(known)) if len(known) == len(numbers) else (2, inf)


def _most_at_once(migration: Migration, site: Site) -> float:
    """An upper bound: the number of chains that cover the tasks."""
    tasks, edges, wirings = real(migration.tasks(site)), migration.edges(site), site.program.wirings
    chained: set[Task] = set()
    for task in tasks:
        wiring, blocks = wirings.of((task.call, task.frame)), list(blocks_around(task.call))
        # An edge is sure if it is written once, beside both of its tasks.
        sure = {end for end in wiring.downstream if list(blocks_around(end)) == blocks and not wiring.escapes}
        later = (one for one in edges.downstream(task) if one not in chained and one.frame == task.frame)
        beside = (
            one
            for one in later
            if list(blocks_around(one.call)) == blocks and _times(migration, one) == _times(migration, task)
        )
        chained.update([one for one in beside if sure & wirings.of((one.call, one.frame)).holders][:1])
    return sum(_times(migration, task) for task in tasks if task not in chained)


def _times(migration: Migration, task: Task) -> float:
    if task.is_mapped or task.form is Form.LIBRARY:
        return inf
    calls = [(task.call, task.frame), *((one.call, one.outer) for one in (task.frame.chain() if task.frame else ()))]
    last = [call for call, _ in calls].index(migration.outermost_call(task))
    loops = [(outer, frame) for call, frame in calls[:last] for outer in ancestors(call)]
    loops += [(outer, calls[last][1]) for outer in ancestors(calls[last][0]) if migration.is_in_region(outer)]
    return prod(
        _rounds(migration, loop, frame)
        for loop, frame in loops
        if isinstance(loop, ast.For | ast.While | Comprehension)
    )


def _rounds(migration: Migration, loop: ast.AST, frame: Frame | None) -> float:
    program = migration.program
    sources = [part.iter for part in getattr(loop, "generators", [loop]) if not isinstance(part, ast.While)]

    def length(value: ast.AST, outer: Frame | None) -> float:
        match value:
            case ast.List(elts=items) | ast.Tuple(elts=items) if not any(isinstance(one, ast.Starred) for one in items):
                is_changed = any(
                    isinstance(parent(one), ast.Attribute | ast.AugAssign) for one in program.flow.holders(value)
                )
                return inf if is_changed else len(items)
            case ast.Call(func=ast.Name(id="range"), args=[stop] | [ast.Constant(value=0 | 1), stop]):
                return max(number if isinstance(number, int) else inf for number in program.literals(stop, outer))
        return inf

    return (
        prod(max(length(*value) for value in program.values(source, frame)) for source in sources) if sources else inf
    )
