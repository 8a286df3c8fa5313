"""Code that runs neither in a parse nor in the main thread of a task: in the scheduler, a trigger or a worker pool."""

import ast
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache

from dagfix.analysis.airflow.api import decorator_name
from dagfix.analysis.flow.calls import call_given, defined_function
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.kinds import Kinds
from dagfix.analysis.libraries.known_calls import Does, calls_at_once, known_call
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function, Scope
from dagfix.analysis.python.tree import call_of, class_around, last_name, module_of, symbol_of

_IN_AIRFLOW = "in one of Airflow's own processes, such as the scheduler"
_ELSEWHERE = "in another thread or process"


@dataclass(frozen=True)
class Handover:
    """Where code leaves the project's hands."""

    node: ast.AST
    runs: str
    """Where it may then run, in words."""


class OutsideTasks:
    """Use `project.fact(OutsideTasks)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self._of_node = cache(lambda node: next(self._handovers(node), None))

    def handover(self, node: ast.AST) -> Handover | None:
        """The first way in which something other than a parse, a task or a callback may come to run the node."""
        found = [handover for known in self._project.calls.leading_to(node) if (handover := self._of_node(known))]
        return min(found, key=lambda each: (module_of(each.node).path, getattr(each.node, "lineno", 0)), default=None)

    def _handovers(self, node: Hashable) -> Iterator[Handover]:
        project = self._project
        for place in project.calls.escaping.get(node, ()):
            if not project.layout.is_test(module_of(place).path) and not self._stays_at_hand(place):
                yield Handover(place, _ELSEWHERE)
        function = node.node if isinstance(node, Scope) else None
        if isinstance(function, Function) and not project.layout.is_test(module_of(function).path):
            yield from self._by_decorators(function)
            if owner := class_around(function):
                yield from self._by_class(owner)
            elif module_of(function).path.stem == "airflow_local_settings" or self._is_listener(function):
                yield Handover(function, _IN_AIRFLOW)

    def _stays_at_hand(self, place: ast.AST) -> bool:
        call = call_given(place)
        return call is not None and calls_at_once(self._project.fact(Kinds).callee(call))

    def _is_listener(self, function: Function) -> bool:
        return any(last_name(getattr(found, "func", found)) == "hookimpl" for found in function.decorator_list)

    def _by_decorators(self, function: Function) -> Iterator[Handover]:
        for decorator in function.decorator_list:
            callee = decorator.func if isinstance(decorator, ast.Call) else decorator
            if decorator_name(self._names, decorator) == "hookimpl":
                yield Handover(decorator, _IN_AIRFLOW)
            elif not (
                decorator_name(self._names, decorator)
                or defined_function(self._names, callee)
                or last_name(callee) in ("setter", "deleter")
                or not known_call(self._names.qualified(callee) or "").does & Does.UNKNOWN
            ):
                yield Handover(decorator, _ELSEWHERE)

    def _by_class(self, owner: ast.ClassDef) -> Iterator[Handover]:
        """A library calls the methods of the classes that extend its own."""
        sites, classes = self._project.fact(CallSites), self._project.classes
        for base in (base for known in sites.family(owner) for base in known.bases if not classes.definition(base)):
            named = base.value if isinstance(base, ast.Subscript) else base
            dotted, profile = self._names.qualified(named) or "", classes.profile(named)
            if not (profile and (profile.is_operator or profile.is_hook)) and known_call(dotted).does & Does.UNKNOWN:
                is_notifier = dotted.startswith("airflow.") and dotted.endswith("Notifier")
                if not is_notifier:
                    yield Handover(base, _IN_AIRFLOW if dotted.startswith("airflow.") else _ELSEWHERE)
        symbol = symbol_of(owner)
        for use in self._names.references(symbol) if symbol and sites.defined_in(owner, "__call__") else ():
            yield from (Handover(place, _ELSEWHERE) for place in self._escapes_of_object(use))

    def _escapes_of_object(self, use: ast.expr) -> tuple[ast.AST, ...]:
        made = call_of(use)
        return self._project.calls.callables.fate(made).escapes_at if made else ()
