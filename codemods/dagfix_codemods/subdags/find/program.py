"""The shared models as this codemod asks them, and what all SubDAGs of one parent have in common."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property

from dagfix.analysis.airflow.api import builds_dag
from dagfix.analysis.airflow.dags import Dags
from dagfix.analysis.airflow.edges import Edges, Wirings
from dagfix.analysis.airflow.task import DEFAULT_RULE, Form, Task
from dagfix.analysis.airflow.task_code import Reach, parts_of
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.frames import Frames
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.mappings import Entries
from dagfix.analysis.flow.strings import HOLE
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import ancestors, keyword, module_of, parent
from dagfix_codemods.subdags.find.context_reads import Read, reads_in
from dagfix_codemods.subdags.ids.patterns import LiveIds
from dagfix_codemods.subdags.write.helper_module import is_helper


class Program:
    """Use `project.fact(Program)`."""

    def __init__(self, project: Project) -> None:
        frames = project.fact(Frames)
        self.project, self.names, self.mappings, self.sites = project, project.names, frames.mappings, frames.sites
        self.values, self.sources, self.passed = frames.values, frames.sources, frames.passed
        self.literals, self.is_unset, self.functions = frames.literals, frames.is_unset, frames.functions
        self.flow, self.dags, self.tasks = project.fact(FlowGraph), project.fact(Dags), project.fact(Tasks)
        self.ids = project.fact(LiveIds)
        self.texts = self.ids.texts
        self.wirings = Wirings(project, passes_on=is_helper)
        self.dags_of = cache(self._dags_of)
        self.reach_from = cache(lambda node: Reach(project, [(node, None)]))
        self._files = cache(lambda files: Files(self, files))

    @cached_property
    def version(self) -> tuple[int, int]:
        """The oldest Airflow that the new code has to run on: without a target, the oldest that has all it uses."""
        project = self.project
        if project.target:
            return project.target
        dags = (dag for module in project.loaded_modules for dag in self.dags.in_module(module))
        has_schedule = any(isinstance(dag, ast.Call) and keyword(dag, "schedule") for dag in dags)
        return max(project.workspace.oldest_possible, (2, 4) if has_schedule else (1, 10))

    def files_running(self, node: ast.AST) -> "Files":
        return self._files(self.project.phases.parsing(node))

    def work_of(self, tasks: Iterable[Task]) -> Reach:
        """What they run, less their callbacks, which report on whatever task they are given."""
        return Reach(self.project, (part for task in real(tasks) for part in parts_of(task, False)), False)

    def reach_of(self, symbol: Symbol) -> Reach:
        return self.reach_from(next(iter(symbol.uses or self.names.references(symbol)), symbol.bindings[0]))

    def is_dag(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and builds_dag(self.names, node.func)

    def rules_of(self, tasks: Iterable[Task]) -> set[str]:
        return {rule for task in tasks for rule in ({HOLE} if self.sets_rule_later(task) else task.rules)}

    def sets_rule_later(self, task: Task) -> set[str]:
        """What gives it a trigger rule other than an argument."""
        found = {task.name, *(node.attr for node in self.wirings.of((task.call, task.frame)).attributes)}
        return found & {"trigger_rule", "setup", "teardown", "as_setup", "as_teardown"}

    def _dags_of(self, task: Task) -> frozenset[ast.AST]:
        """For its own caller. Empty if that is not known."""
        given = {value for bound in task.given("dag") for value, _ in self.values(*bound)}
        if given and all(map(self.is_dag, given)):
            return frozenset(given)
        if all(isinstance(value, ast.Constant) for value in given) and not task.decorator:
            for call in (task.call, *(frame.call for frame in (task.frame.chain() if task.frame else ()))):
                items = (item for outer in ancestors(call) if isinstance(outer, ast.With) for item in outer.items)
                if any(self.is_dag(value) for item in items for value, _ in self.values(item.context_expr)):
                    return frozenset(self.dags.dags(call, Entries()).found)
        return frozenset(task.dags.found)


def real(tasks: Iterable[Task]) -> list[Task]:
    """Less the calls into the helper module, which stand for a gate and a join."""
    return [task for task in tasks if task.form is not Form.UNENTERED]


class Files:
    """Some DAG files, with every task that they build."""

    def __init__(self, program: Program, files: int) -> None:
        project = program.project
        self.tasks = [
            task
            for path in project.phases.paths(files)
            for task in program.tasks.of_file(project.modules[path], is_helper)
        ]
        self.built_at: defaultdict[ast.Call, list[Task]] = defaultdict(list)
        for task in self.tasks:
            self.built_at[task.call].append(task)
        self.parent = cache(lambda dags: Parent(program, dags, self.tasks))
        self._program = program

    @cached_property
    def by_id(self) -> dict[str, list[Task]]:
        """Under their full ids and their groups' ids. Those with a hole are also under `HOLE`."""
        found = defaultdict(list)
        for task in real(self.tasks):
            labels = {label for group in task.place.groups for label in self._program.ids.prefixes(group)}
            for text in task.full_ids | labels:
                found[HOLE if HOLE in text else text].append(task)
        return found


class Parent:
    """The DAG, or the DAGs, that one operator is in."""

    def __init__(self, program: Program, dags: tuple[ast.expr, ...], among: list[Task]) -> None:
        self._program = program
        self.dags = dags
        self.tasks = [task for task in among if not (own := program.dags_of(task)) or not own.isdisjoint(dags)]
        self.operators = [task for task in self.tasks if keyword(task.call, "subdag")]
        self.edges = Edges(program.wirings, self.tasks)
        self.holders = {
            node for task in self.tasks for one in program.wirings.with_groups(task) for node in one.holders
        }
        self.rules = program.rules_of(self.tasks)

    @cached_property
    def own_tasks(self) -> list[Task]:
        return real(task for task in self.tasks if not keyword(task.call, "subdag"))

    @cached_property
    def work(self) -> Reach:
        return self._program.work_of(self.own_tasks)

    @cached_property
    def reads(self) -> list[Read]:
        return reads_in(self._program.project, self.work)

    @cached_property
    def later_rules(self) -> dict[Task, set[str]]:
        """The trigger rules of all that comes after each task. One walk back for each rule keeps this linear."""
        earlier = defaultdict(list)
        for task in self.tasks:
            for later in self.edges.downstream(task):
                earlier[later].append(task)
        found: dict[Task, set[str]] = defaultdict(set)
        for rule in self.rules - {DEFAULT_RULE}:
            pending = [task for task in self.tasks if rule in self._program.rules_of([task])]
            for task in (task for later in pending for task in earlier[later] if rule not in found[task]):
                found[task].add(rule)
                pending.append(task)
        return found

    @cached_property
    def uses_of_all_tasks(self) -> list[ast.expr]:
        """Where code that runs during the parse gets at the tasks through the DAG: `dag.tasks`, or `library(dag)`."""
        program, found = self._program, list[ast.expr]()
        starts: list[ast.AST] = [*self.dags]
        for function in (parent(dag) for dag in self.dags):
            starts += program.sites.calls(function) or () if isinstance(function, Function) else ()
        for holder in (holder for start in starts for holder in program.flow.holders(start)):
            match parent(holder):
                case ast.Attribute(attr=name) as member if name in _OF_THE_WHOLE_DAG:
                    found.append(member)
                case ast.Call(func=callee) as call if program.flow.is_foreign(callee) and not program.tasks.at(call):
                    found += [call] if isinstance(parent(call), ast.Expr) else []
        project = program.project
        return [use for use in found if project.phases.parsing(use) and not project.layout.is_test(module_of(use).path)]


_OF_THE_WHOLE_DAG = frozenset(
    {"leaves", "roots", "tasks", "task_dict", "task_ids", "task_count", "get_task", "has_task", "set_dependency"}
    | {"topological_sort", "subdags", "partial_subset", "task_group_dict"}
)
