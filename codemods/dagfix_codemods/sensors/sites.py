"""The calls and decorators that build sensors, each with the tasks that it builds."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

from dagfix.analysis.airflow.dags import Dags, Owners
from dagfix.analysis.airflow.task import Task
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.frames import Frames
from dagfix.analysis.flow.mappings import Entries, either
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import function_around, keyword, module_of, string_value
from dagfix.catalog import ClassProfile

_DECORATORS = ("task.sensor", "sensor_task")
_MOST_HELPERS_COUNTED = 3


@dataclass(frozen=True)
class Sensor:
    project: Project
    tasks: tuple[Task, ...]
    """Several share a decorator, or a `partial`."""

    @property
    def node(self) -> ast.expr:
        """The call or decorator that takes the new arguments."""
        return self.tasks[0].home

    @property
    def name(self) -> str:
        function = self.tasks[0].function
        return f"@task.sensor {function.name}" if function else self.tasks[0].name

    @property
    def definition(self) -> ast.ClassDef | Function | None:
        return self.tasks[0].definition

    @property
    def profile(self) -> ClassProfile | None:
        return sensor_profile(self.tasks[0])

    @cached_property
    def given(self) -> Entries:
        return either(task.arguments for task in self.tasks)

    @cached_property
    def settings(self) -> Entries:
        unseen = [Entries(unreadable=self._handed_on)] if self._handed_on else []
        known = either(task.settings for task in self.tasks)
        return either([known, *(entries | self.given for entries in unseen)])

    @cached_property
    def dags(self) -> Owners:
        """One that is built outside any DAG joins one of its file, by `add_task` or `>>`."""
        owners = reduce(Owners.__or__, (task.dags for task in self.tasks), Owners(unknown=self._handed_on))
        if owners != Owners(may_be_none=True) or function_around(self.node):
            return owners
        found = tuple(self.project.fact(Dags).in_module(module_of(self.node)))
        return Owners(found, may_be_none=not found)

    @property
    def count(self) -> int:
        """How many tasks it builds at least."""
        return sum(self._times_run(task.call, ()) for task in self.tasks)

    @cached_property
    def _handed_on(self) -> Function | None:
        """A decorated function that is also called where it cannot be seen."""
        function = self.tasks[0].function
        return function if function and self.project.fact(Frames).sites.calls(function) is None else None

    def _times_run(self, node: ast.AST, inner: tuple[Function, ...]) -> int:
        """Once for each way in which a helper is reached. A loop counts once."""
        function = function_around(node)
        if function is None or function in inner or len(inner) > _MOST_HELPERS_COUNTED:
            return 1
        calls = filter(self.project.phases.parsing, self.project.fact(Frames).sites.calls(function) or ())
        return sum(self._times_run(call, (*inner, function)) for call in calls) or 1


def sensors_in(project: Project) -> Iterator[tuple[str, Sensor]]:
    """Those that lack a mode or a timeout in their call, each with the subject of its change."""
    by_home: defaultdict[ast.expr, list[Task]] = defaultdict(list)
    # A sieve: a file that builds a sensor names one, or loads a file that does.
    naming = {module.path for module in project.loaded_modules if "ensor" in module.text}
    modules = [
        module for module in project.loaded_modules if naming and not naming.isdisjoint(project.loads(module.path))
    ]
    for task in (task for module in modules for task in project.fact(Tasks).in_module(module)):
        if project.phases.parsing(task.call) and may_be_sensor(task):
            by_home[task.home].append(task)
    seen: Counter[tuple[object, str]] = Counter()
    for node, tasks in by_home.items():
        written = {given.arg for given in getattr(node, "keywords", ())}
        label = f"{tasks[0].name} {(isinstance(node, ast.Call) and string_value(keyword(node, 'task_id'))) or ''}"
        seen[module_of(node), label] += 1
        if not written >= {"mode", "timeout"} and not any(map(_is_run_by_other_code, tasks)):
            yield f"{label} {seen[module_of(node), label]}", Sensor(project, tuple(tasks))


def may_be_sensor(task: Task) -> bool:
    if sensor_profile(task):
        return not task.is_a("SubDagOperator")
    profile = task.profile or task.project.classes.profile(task.calls[-1].func)
    is_unknown = not profile.complete if profile else bool(task.project.names.qualified(task.calls[-1].func))
    return task.name.endswith("Sensor") and is_unknown


def sensor_profile(task: Task) -> ClassProfile | None:
    """None for anything else, and for a class of an unknown library that is only named like a sensor."""
    if task.function:
        return task.project.catalog.find("airflow.sensors.base.BaseSensorOperator") if task.is_a(*_DECORATORS) else None
    return task.profile if task.profile and task.profile.is_sensor else None


def _is_run_by_other_code(task: Task) -> bool:
    return any(member.attr in ("execute", "poke") for member in task.members)
