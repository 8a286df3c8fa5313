"""The tasks that some statements build, also through the functions that they call."""

import ast
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from dagfix.analysis.airflow.api import decorator_name, task_decorator
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Comprehension, Function
from dagfix.analysis.python.tree import (
    argument,
    call_of,
    is_main_guard,
    keyword,
    last_name,
    module_of,
    parent,
    scope_of,
    symbol_of,
)
from dagfix.catalog import ClassProfile
from dagfix_codemods.subdags.find.values_by_caller import Bound, Frame, Reader, frame_of, is_group
from dagfix_codemods.subdags.ids.strings import ANY
from dagfix_codemods.subdags.write.helper_module import is_helper

DEFAULT_RULE = "all_success"
WRAPPER = "wrapper"
"""The kind of a call into the helper module: it stands for the gate and join that the call adds."""
FOREIGN = "foreign"
"""The kind of a call into a library that seems to build tasks."""

_CHAINED = ("override", "partial", "expand", "expand_kwargs")


@dataclass(frozen=True)
class Place:
    frame: Frame | None = None
    groups: tuple[Bound, ...] = ()
    """The `TaskGroup(...)` calls, or calls of a `@task_group`, around it. Outermost first."""
    is_optional: bool = False
    repeats: bool = False


@dataclass(frozen=True, eq=False)
class Task:
    reader: Reader
    call: ast.Call
    place: Place
    kind: str
    """The names of its class and bases, or of its decorator."""
    profile: ClassProfile | None = None
    function: Function | None = None
    """Of a TaskFlow task."""

    @property
    def frame(self) -> Frame | None:
        return self.place.frame

    @cached_property
    def calls(self) -> list[ast.Call]:
        """Those that give it keywords, the strongest first."""
        decorator = self.function and task_decorator(self.reader.names, self.function)
        return [*_chain(self.call), *([decorator] if isinstance(decorator, ast.Call) else [])]

    def given(self, name: str) -> list[Bound]:
        """What the keyword may be given, also through the `**kwargs` of the functions on the way."""
        return next(filter(None, (self._given(call, name, self.frame) for call in self.calls)), [])

    @cached_property
    def ids(self) -> frozenset[str]:
        texts = frozenset(text for bound in self.given("task_id") for text in self.reader.texts(*bound))
        return texts or frozenset([self.function.name if self.function else ANY])

    @cached_property
    def rules(self) -> frozenset[str]:
        preset = self.profile.presets.get("trigger_rule", DEFAULT_RULE) if self.profile else DEFAULT_RULE
        if self.kind == FOREIGN or preset != DEFAULT_RULE:
            return frozenset([ANY])
        return trigger_rules(self.reader, self.given("trigger_rule"))

    @property
    def is_empty(self) -> bool:
        return self.kind.startswith(("EmptyOperator", "DummyOperator", WRAPPER))

    @property
    def is_branch(self) -> bool:
        return "branch" in self.kind.lower()

    @property
    def is_short_circuit(self) -> bool:
        return "shortcircuit" in self.kind.lower().replace("_", "")

    def is_built_by(self, call: ast.Call) -> bool:
        return self.frame is not None and any(frame.call is call for frame in self.frame.chain())

    def _given(self, call: ast.Call, name: str, frame: Frame | None) -> list[Bound]:
        if value := keyword(call, name):
            return [(value, frame)]
        found: list[Bound] = []
        for unpacked in (given.value for given in call.keywords if not given.arg):
            symbol = symbol_of(unpacked)
            own = frame_of(symbol.scope.node, frame) if symbol else None
            if symbol and own and symbol.bindings[0] is own.function.args.kwarg:
                stored = self.reader.mappings.updated(self.reader.mappings.keywords(unpacked), symbol.uses)
                found += self._given(own.call, name, own.outer) or [(v, frame) for v in stored.values.get(name, ())]
            else:
                found += [(value, frame) for value in self.reader.mappings.entries(unpacked).values.get(name, ())]
        return found


def trigger_rules(reader: Reader, given: Iterable[Bound]) -> frozenset[str]:
    def rule(value: ast.AST) -> str:
        if isinstance(value, ast.Attribute) and value.attr.isupper():
            return value.attr.lower()
        return str(value.value or DEFAULT_RULE) if isinstance(value, ast.Constant) else ANY

    return frozenset(rule(value) for bound in given for value, _ in reader.values(*bound)) or frozenset([DEFAULT_RULE])


def _chain(call: ast.Call) -> Iterator[ast.Call]:
    """`a.partial(...).expand(...)` and `f.override(...)(...)` are each two calls for one task."""
    yield call
    inner = call.func.value if isinstance(call.func, ast.Attribute) and call.func.attr in _CHAINED else call.func
    if isinstance(inner, ast.Call):
        yield from _chain(inner)


def _callee(call: ast.Call) -> ast.expr:
    callee = [*_chain(call)][-1].func
    return callee.value if isinstance(callee, ast.Attribute) and callee.attr in _CHAINED else callee


_BUILD_NOTHING = ast.Name | ast.Constant | Function | ast.Lambda | ast.ClassDef


class Builders:
    """Use `project.fact(Builders)`."""

    def __init__(self, project: Project) -> None:
        self._reader = project.fact(Reader)
        self._barren: set[Function] = set()
        self._of_files: dict[Module, list[Task]] = {}

    def of_file(self, module: Module) -> list[Task]:
        if module not in self._of_files:
            self._of_files[module] = list(self.tasks(module.tree.body, Place()))
        return self._of_files[module]

    def tasks(self, nodes: Iterable[ast.AST], place: Place) -> Iterator[Task]:
        pending = [(node, place) for node in nodes][::-1]
        children: list[ast.AST]
        while pending:
            node, place = pending.pop()
            if isinstance(node, _BUILD_NOTHING) or is_main_guard(node):
                continue
            if isinstance(node, ast.Call):
                yield from self._of_call(node, place)
                children = [part for call in _chain(node) for part in (*call.args, *call.keywords)] + [_callee(node)]
            else:
                children = list(ast.iter_child_nodes(node))
            inside = self._inside(node, place)
            pending += [(child, inside) for child in reversed(children)]

    def _inside(self, node: ast.AST, place: Place) -> Place:
        if isinstance(node, ast.With):
            values = (bound for item in node.items for bound in self._reader.values(item.context_expr, place.frame))
            return replace(place, groups=(*place.groups, *(one for one in values if is_group(self._reader, one[0]))))
        if isinstance(node, ast.For | ast.While | Comprehension):
            return replace(place, repeats=True, is_optional=place.is_optional or not self._runs(node, place.frame))
        return replace(place, is_optional=True) if isinstance(node, ast.If | ast.IfExp | ast.Match) else place

    def _runs(self, loop: ast.AST, frame: Frame | None) -> bool:
        """Whether the whole body surely runs at least once."""
        if not isinstance(loop, ast.For) or any(isinstance(node, ast.Continue | ast.Break) for node in ast.walk(loop)):
            return False
        for value, outer in self._reader.values(loop.iter, frame):
            match value:
                case ast.List(elts=[first, *_]) | ast.Tuple(elts=[first, *_]) if not isinstance(first, ast.Starred):
                    continue
                case ast.Call(func=ast.Name(id="range"), args=[count]):
                    if all(isinstance(number, int) and number > 0 for number in self._reader.literals(count, outer)):
                        continue
            return False
        return True

    def _of_call(self, call: ast.Call, place: Place) -> Iterator[Task]:
        reader, callee = self._reader, _callee(call)
        if group := keyword(call, "task_group"):
            place = replace(place, groups=(*place.groups, *reader.values(group, place.frame)))
        if _may_have_returned(call):
            place = replace(place, is_optional=True)
        functions = reader.functions(call, callee, place.frame)
        profile = reader.project.classes.operator_built(call)
        if profile:
            yield Task(reader, call, place, " ".join(profile.lineage), profile)
        elif last_name(callee).endswith(("Operator", "Sensor")) or (keyword(call, "task_id") and not functions):
            yield Task(reader, call, place, last_name(callee))
        elif not functions and self._seems_to_build(call, callee):
            yield Task(reader, call, place, FOREIGN)
        else:
            for function in functions:
                yield from self._of_function(function, call, place)

    def _of_function(self, function: Function, call: ast.Call, place: Place) -> Iterator[Task]:
        names = self._reader.names
        if decorator := task_decorator(names, function):
            yield Task(self._reader, call, place, decorator_name(names, decorator), function=function)
        elif is_helper(module_of(function)):
            values = [bound for given in call.args[:1] for bound in self._reader.values(given, place.frame)]
            groups = (*place.groups, *(bound for bound in values if is_group(self._reader, bound[0])))
            yield Task(self._reader, call, replace(place, groups=groups, is_optional=True), WRAPPER)
        elif function not in self._barren and not frame_of(function, place.frame):
            inner = replace(place, frame=Frame(function, call, place.frame))
            if any(decorator_name(names, part) == "task_group" for part in function.decorator_list):
                inner = replace(inner, groups=(*place.groups, (call, place.frame)))
            found = list(self.tasks(function.body, inner))
            if not found:
                self._barren.add(function)
            yield from found

    def _seems_to_build(self, call: ast.Call, callee: ast.expr) -> bool:
        dotted = self._reader.names.qualified(callee) or ""
        if "." not in dotted or dotted.partition(".")[0] in ("airflow", *sys.stdlib_module_names):
            return False
        outer = parent(call)
        is_wired = isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.RShift | ast.LShift)
        words = last_name(callee).lower()
        return is_wired or bool(keyword(call, "dag")) or any(word in words for word in ("task", "operator", "sensor"))


def _may_have_returned(call: ast.Call) -> bool:
    returns = module_of(call).nodes(ast.Return)
    return any(scope_of(node) is scope_of(call) and (node.end_lineno or 0) < call.lineno for node in returns)


def group_labels(reader: Reader, group: Bound) -> frozenset[str]:
    """What a group puts in front of the ids in it: an empty text if it has no prefix."""
    call, frame = group
    if not isinstance(call, ast.Call):
        return frozenset([ANY])
    if not is_group(reader, call):
        is_plain = not call_of(call) and isinstance(call.func, ast.Name)
        return frozenset([last_name(call.func) if is_plain else ANY])
    label, has_prefix = argument(call, 0, "group_id"), argument(call, 1, "prefix_group_id")
    if has_prefix and reader.literals(has_prefix, frame) != {True}:
        return frozenset([""])
    return reader.texts(label, frame) if label else frozenset([ANY])


def full_ids(task: Task) -> frozenset[str]:
    """With the prefixes of the groups around it."""
    ids = task.ids
    for group in reversed(task.place.groups):
        ids = frozenset(f"{label}.{id_}" if label else id_ for label in group_labels(task.reader, group) for id_ in ids)
    return ids
