"""One task: what builds it, what it is given, and what it belongs to. `tasks.Tasks` finds them."""

import ast
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from dagfix.analysis.airflow.dags import Dags, Owners
from dagfix.analysis.airflow.ids import ANY_TEXT, Ids
from dagfix.analysis.flow.frames import Bound, Frame, Frames, frame_of
from dagfix.analysis.flow.mappings import Entries, Mappings, either, merged
from dagfix.analysis.flow.strings import HOLE
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import keyword, last_name, module_of, parent, string_value, symbol_of
from dagfix.catalog import ClassProfile

DEFAULT_RULE = "all_success"

_ALL_TASKS = ("tasks", "task_dict", "get_task", "roots", "leaves", "children")


class Form(Enum):
    OPERATOR = auto()
    """Of a class that has a profile."""
    DECORATED = auto()
    """A call of a function under `@task` or its like."""
    UNKNOWN_CLASS = auto()
    """It is given a `task_id`, or is named like an operator."""
    LIBRARY = auto()
    """A call into a library that seems to build tasks."""
    UNENTERED = auto()
    """A call of a function that `Tasks.built_by` was told to stay out of."""


@dataclass(frozen=True)
class Place:
    """How the call that builds a task is reached. The default stands for every way."""

    frame: Frame | None = None
    groups: tuple[Bound, ...] = ()
    """The `TaskGroup(...)` calls, or calls of a `@task_group`, around it. Outermost first."""
    is_optional: bool = False
    repeats: bool = False


@dataclass(frozen=True, eq=False)
class Task:
    project: Project
    form: Form
    name: str
    """Of its class, or of its decorator: `BashOperator`, `task.branch`."""
    calls: tuple[ast.Call, ...]
    """`a.partial(...).expand(...)` and `f.override(...)(...)` are several. The last to run comes first."""
    profile: ClassProfile | None = None
    definition: ast.ClassDef | Function | None = None
    """The project's own class, or the decorated function."""
    decorator: ast.expr | None = None
    place: Place = Place()

    @property
    def call(self) -> ast.Call:
        """Its value is the task."""
        return self.calls[0]

    @property
    def home(self) -> ast.expr:
        """The call or decorator in which a new argument of the operator belongs. Several tasks may share it."""
        return self.decorator or next((call for call in self.calls if not is_expansion(call)), self.call)

    @property
    def frame(self) -> Frame | None:
        return self.place.frame

    @property
    def function(self) -> Function | None:
        return self.definition if isinstance(self.definition, Function) else None

    @property
    def is_mapped(self) -> bool:
        return is_expansion(self.call)

    def is_a(self, *names: str) -> bool:
        """Whether its class, a base class or its decorator has one of the names."""
        return not {self.name, *(self.profile.lineage if self.profile else ())}.isdisjoint(names)

    @property
    def is_empty(self) -> bool:
        return self.name in ("EmptyOperator", "DummyOperator")

    @property
    def is_branch(self) -> bool:
        return "branch" in self._class_words

    @property
    def is_short_circuit(self) -> bool:
        return "shortcircuit" in self._class_words

    def is_built_by(self, call: ast.Call) -> bool:
        return self.frame is not None and any(frame.call is call for frame in self.frame.chain())

    @cached_property
    def arguments(self) -> Entries:
        """What its operator is given, for any caller. An argument of `expand` is the list that it maps over."""
        mappings = self.project.fact(Mappings)
        found = merged(map(mappings.keywords, reversed(self._setting_calls)))
        if self.function:
            return found
        if last_name(self.call.func) == "expand_kwargs":
            return Entries(unreadable=self.call) | found
        return self._by_position() | found

    @cached_property
    def inputs(self) -> tuple[ast.expr, ...]:
        """What a decorated function is called with."""
        calls = (call for call in self.calls if self.function and call not in self._setting_calls)
        return tuple(value for call in calls for value in (*call.args, *(given.value for given in call.keywords)))

    @cached_property
    def assigned(self) -> Entries:
        """The attributes that may be set after it is built, through its own name or a walk over the DAG's tasks."""
        stores = [node for node in self.members if isinstance(node.ctx, ast.Store)]
        stores += [store for module in self._modules_that_run_with_it() for store in module.fact(_stores_on_any_task)]
        found = [Entries.of(store.attr, store) for store in stores]
        for holder in self._holders:
            match parent(holder):
                case ast.Call(func=ast.Name(id="setattr"), args=[owner, name, value]) as call if owner is holder:
                    key = string_value(name)
                    found.append(Entries.of(key, value) if key else Entries(unreadable=call))
        return either([Entries(), *found])

    @cached_property
    def members(self) -> list[ast.Attribute]:
        """Each `task.name`, wherever the task goes."""
        return [member for holder in self._holders if isinstance(member := parent(holder), ast.Attribute)]

    @cached_property
    def settings(self) -> Entries:
        """Those in force: its arguments over the `default_args` of its DAG and groups, and what is assigned later."""
        built = self.project.fact(Dags).default_args(self.call, self.arguments) | self.arguments
        return either([built, built | self.assigned]) if self.assigned != Entries() else built

    @cached_property
    def dags(self) -> Owners:
        return self.project.fact(Dags).dags(self.call, self.arguments)

    @cached_property
    def groups(self) -> Owners:
        """The innermost, for any caller. `place.groups` has those of one."""
        return self.project.fact(Dags).groups(self.call, self.arguments)

    def given(self, name: str) -> list[Bound]:
        """What its own caller may give the keyword, also through the `**kwargs` of the functions on the way."""
        return next(filter(None, (self._given(call, name, self.frame) for call in self._setting_calls)), [])

    @cached_property
    def ids(self) -> frozenset[str]:
        """Without the prefixes of groups."""
        texts = frozenset(text for bound in self.given("task_id") for text in self.project.fact(Ids).texts(*bound))
        return texts or (frozenset([self.function.name]) if self.function else ANY_TEXT)

    @cached_property
    def full_ids(self) -> frozenset[str]:
        """With the prefixes of `place.groups`."""
        ids = self.ids
        for group in reversed(self.place.groups):
            prefixes = self.project.fact(Ids).prefixes(group)
            ids = frozenset(f"{prefix}.{id_}" if prefix else id_ for prefix in prefixes for id_ in ids)
        return ids

    @cached_property
    def rules(self) -> frozenset[str]:
        """The trigger rules that its call may give it."""
        preset = self.profile.presets.get("trigger_rule", DEFAULT_RULE) if self.profile else DEFAULT_RULE
        if self.form is Form.LIBRARY or preset != DEFAULT_RULE:
            return ANY_TEXT
        return trigger_rules(self.project, self.given("trigger_rule"))

    @property
    def _class_words(self) -> str:
        return " ".join(self.profile.lineage if self.profile else [self.name]).lower().replace("_", "")

    @cached_property
    def _holders(self) -> list[ast.AST]:
        return self.project.fact(Mappings).graph.holders(self.call)

    @cached_property
    def _setting_calls(self) -> list[ast.Call]:
        """The strongest first. What a decorated function is called with is no setting."""
        if not self.function:
            return list(self.calls)
        overrides = [call for call in self.calls if last_name(call.func) == "override"]
        return [*overrides, *([self.decorator] if isinstance(self.decorator, ast.Call) else [])]

    def _modules_that_run_with_it(self) -> list[Module]:
        phases = self.project.phases
        files, own = phases.parsing(self.call), module_of(self.call)
        others = self.project.fact(_modules_that_change_any_task)
        return [module for module in others if module is own or phases.running(module.scope) & files]

    def _by_position(self) -> Entries:
        """A class of the project may take any setting so."""
        sites = self.project.fact(Frames).sites
        constructors = sites.targets(self.call) if self.call.args else []
        if not constructors:
            return Entries()
        named = list(sites.arguments(constructors[0], self.call).items())[1:]
        starred = next((value for value in self.call.args if isinstance(value, ast.Starred)), None)
        return Entries(unreadable=starred) | merged(Entries.of(key, value) for key, value in named)

    def _given(self, call: ast.Call, name: str, frame: Frame | None) -> list[Bound]:
        if value := keyword(call, name):
            return [(value, frame)]
        mappings = self.project.fact(Mappings)
        found: list[Bound] = []
        for unpacked in (given.value for given in call.keywords if not given.arg):
            symbol = symbol_of(unpacked)
            own = frame_of(symbol.scope.node, frame) if symbol else None
            if symbol and own and symbol.bindings[0] is own.function.args.kwarg:
                stored = mappings.updated(Entries(), symbol.uses).values.get(name, ())
                found += self._given(own.call, name, own.outer) or [(value, frame) for value in stored]
            else:
                found += [(value, frame) for value in mappings.entries(unpacked).values.get(name, ())]
        return found


def is_expansion(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and call.func.attr in ("expand", "expand_kwargs")


def trigger_rules(project: Project, given: list[Bound]) -> frozenset[str]:
    def rule(value: ast.AST) -> str:
        if isinstance(value, ast.Attribute) and value.attr.isupper():
            return value.attr.lower()
        return str(value.value or DEFAULT_RULE) if isinstance(value, ast.Constant) else HOLE

    values = (value for bound in given for value, _ in project.fact(Frames).values(*bound))
    return frozenset(map(rule, values)) or frozenset([DEFAULT_RULE])


def _modules_that_change_any_task(project: Project) -> list[Module]:
    walking = (module for module in project.loaded_modules if any(f".{word}" in module.text for word in _ALL_TASKS))
    return [module for module in walking if module.fact(_stores_on_any_task)]


def _stores_on_any_task(module: Module) -> list[ast.Attribute]:
    """As in `for task in dag.tasks: task.retries = 3`, or `dag.get_task(name).retries = 3`."""
    found = []
    for node in (node for node in module.nodes(ast.Attribute) if isinstance(node.ctx, ast.Store)):
        symbol = symbol_of(node.value)
        source = parent(symbol.bindings[0]) if symbol else node
        source = parent(source) if isinstance(source, ast.Tuple) else source
        parts = ast.walk(getattr(source, "iter", None) or getattr(source, "value", None) or node)
        if any(getattr(part, "attr", "") in _ALL_TASKS for part in parts):
            found.append(node)
    return found
