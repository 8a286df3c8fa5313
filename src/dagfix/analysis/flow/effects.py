"""What evaluating a piece of code does, through the project's own functions, constructors and decorators."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from dagfix.analysis.airflow.api import airflow_name, decorator_name
from dagfix.analysis.airflow.lookups import Read, read_of
from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.flow.callsites import CallSites, self_class
from dagfix.analysis.flow.kinds import Kinds
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.values import assigned_value, follow, is_mutating_method
from dagfix.analysis.libraries.known_calls import Does, Kind, calls_at_once, known_call
from dagfix.analysis.libraries.slow_calls import HOOK, work_of
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    argument,
    call_of,
    inner_scope,
    is_main_guard,
    is_type_checking_guard,
    last_name,
    parent,
    scope_of,
    string_value,
    symbol_of,
)

_CLOCK_WORDS = ("now", "today")


@dataclass(frozen=True)
class Effect:
    does: Does
    node: ast.AST
    name: str = ""
    """What is called or assigned to, resolved: `boto3.client`, `<path>.read_text`, `os.environ`."""


@dataclass
class Survey:
    effects: list[Effect] = field(default_factory=list)
    """With each call into a library, also one that does nothing."""
    reads: list[Read] = field(default_factory=list)
    """Of Variables and Connections."""
    work: list[tuple[ast.Call, str]] = field(default_factory=list)
    """Slow calls, each with its kind in plain words."""
    names: list[ast.Name] = field(default_factory=list)
    """Reads of module-level names."""
    code: list[Function | ast.Lambda] = field(default_factory=list)
    """The project's functions that it runs."""

    def all(self, does: Does) -> list[Effect]:
        return [effect for effect in self.effects if effect.does & does]

    def first(self, does: Does) -> ast.AST | None:
        return next((effect.node for effect in self.effects if effect.does & does), None)

    @property
    def effect(self) -> ast.AST | None:
        """The first thing that visibly changes what other code sees."""
        return self.first(Does.CHANGES)

    @property
    def doubt(self) -> ast.AST | None:
        """The first thing that is not known to leave all else as it was."""
        return self.first(Does.MAY_DO_ANYTHING)

    @property
    def builds_tasks(self) -> bool:
        return self.first(Does.BUILDS_TASK) is not None


class Effects:
    """Use `project.fact(Effects)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self._sites = project.fact(CallSites)
        self._kinds = project.fact(Kinds)
        self.of = cache(self._of)
        self.direct = cache(self._direct)

    def on_import(self, *modules: Module) -> Survey:
        return self.of_all(*(module.tree for module in modules))

    def of_all(self, *nodes: ast.AST) -> Survey:
        return self._with_callees(*map(self.direct, nodes))

    def of_call(self, call: ast.Call) -> Survey:
        """Of this one call, whatever its arguments do."""
        survey = Survey()
        self._call(call, survey)
        return self._with_callees(survey)

    def _of(self, node: ast.AST) -> Survey:
        """Of evaluating an expression, running a statement or a module, or calling a function."""
        return self._with_callees(self.direct(node))

    def _with_callees(self, *starts: Survey) -> Survey:
        whole, parts, seen = Survey(), list(starts), set()
        for part in parts:
            whole.effects += part.effects
            whole.reads += part.reads
            whole.work += part.work
            whole.names += part.names
            for code in part.code:
                if code not in seen:
                    seen.add(code)
                    whole.code.append(code)
                    parts.append(self.direct(code))
        return whole

    def _direct(self, node: ast.AST) -> Survey:
        """The same, without what the functions that it calls do."""
        survey = Survey()
        for part in evaluated(node):
            if isinstance(part, ast.Call):
                self._call(part, survey)
            elif isinstance(part, ast.Name):
                self._name(part, survey)
            elif isinstance(part, ast.Attribute | ast.Subscript):
                self._access(part, survey)
            elif isinstance(part, Function | ast.ClassDef):
                self._definition(part, survey)
        return survey

    def _name(self, name: ast.Name, survey: Survey) -> None:
        symbol = symbol_of(name)
        if not isinstance(name.ctx, ast.Load):
            if symbol and symbol.scope.unit is not scope_of(name).unit:
                survey.effects.append(Effect(Does.CHANGES_OBJECT, name))
        elif symbol is None or symbol.scope.outer is None:
            survey.names.append(name)
            if name.id == "environ":
                self._access(name, survey)

    def _access(self, node: ast.Attribute | ast.Subscript | ast.Name, survey: Survey) -> None:
        if not isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            owner = node.value
            while isinstance(owner, ast.Subscript):
                owner = owner.value
            dotted = self._names.qualified(owner) or ""
            if not self._is_own(node.value):
                does = Does.SETS_ENVIRONMENT if dotted == "os.environ" else Does.CHANGES_OBJECT
                survey.effects.append(Effect(does, node, dotted))
        elif last_name(node) == "environ" and self._names.qualified(node) == "os.environ":
            outer = parent(node)
            if isinstance(outer, ast.Subscript) and isinstance(outer.ctx, ast.Load):
                survey.effects.append(Effect(Does.READS_ENVIRONMENT, outer, "os.environ"))
            elif not isinstance(outer, ast.Attribute | ast.Subscript):
                survey.effects.append(Effect(Does.READS_ENVIRONMENT, node, "os.environ"))
        elif isinstance(node, ast.Attribute) and not call_of(node) and node.attr in self._sites.method_names:
            survey.code += [method for method in self._methods(node) if method.decorator_list]  # a property

    def _is_own(self, target: ast.expr) -> bool:
        """The object was made by the code that changes it."""
        while isinstance(target, ast.Attribute | ast.Subscript):
            if _is_class_attribute(target):
                return False
            target = target.value
        symbol = symbol_of(target)
        if symbol is None or symbol.scope.unit is not scope_of(target).unit:
            return False
        if isinstance(symbol.bindings[0], ast.alias | ast.arg):
            return symbol.name == "self" or symbol.bindings[0] is getattr(parent(symbol.bindings[0]), "kwarg", None)
        value = assigned_value(symbol)
        return not isinstance(value, ast.Name | ast.Attribute | ast.Subscript) and not self._is_shared(value)

    def _is_shared(self, value: ast.expr | None) -> bool:
        """A call of the project's that hands out an object which it did not make for this caller."""
        functions = self._sites.targets(value) if isinstance(value, ast.Call) else []
        if not value or not functions or functions[0].name == "__init__":
            return False
        made = (found for found in self._project.fact(Mappings).values(value) if not isinstance(found, ast.Constant))
        return any(function.decorator_list for function in functions) or any(
            scope_of(found).unit.outer is None for found in made
        )

    def _definition(self, definition: Function | ast.ClassDef, survey: Survey) -> None:
        """A decorator, a base class or a metaclass may put what is defined somewhere."""
        for decorator in definition.decorator_list:
            callee = decorator.func if isinstance(decorator, ast.Call) else decorator
            if function := defined_function(self._names, callee):
                inner = (
                    [node for node in function.body if isinstance(node, Function)] if callee is not decorator else []
                )
                survey.code += [function, *inner]
            elif not self._is_quiet_decorator(decorator):
                survey.effects.append(Effect(Does.UNKNOWN, decorator))
        if not isinstance(definition, ast.ClassDef):
            return
        if self._is_raised(definition):
            return
        for owner in self._sites.lineage(definition):
            survey.code += self._sites.defined_in(owner, "__init_subclass__") if owner is not definition else []
            for base in (*owner.bases, *(given.value for given in owner.keywords if given.arg == "metaclass")):
                is_own_base = base in owner.bases and self._project.classes.definition(base)
                if not is_own_base and not self._is_quiet_base(base):
                    survey.effects.append(Effect(Does.UNKNOWN, definition))

    def _is_raised(self, definition: ast.ClassDef) -> bool:
        """Nothing keeps a register of exceptions, whichever library's they extend."""
        symbol = symbol_of(definition)
        is_direct = symbol and not any(map(self._project.classes.definition, definition.bases))
        uses = self._names.references(symbol) if symbol and is_direct else ()
        return any(isinstance(parent(call_of(use) or use), ast.Raise) for use in uses)

    def _is_quiet_decorator(self, decorator: ast.expr) -> bool:
        """It may be made elsewhere, as by `patient = retry(...)` or by a function that returns one."""
        decorator = follow(self._names, decorator)
        is_made = isinstance(decorator, ast.Call) and defined_function(self._names, decorator.func)
        made = self._project.fact(Mappings).values(decorator) if is_made else [decorator]
        return bool(made) and all(isinstance(one, ast.expr) and self._is_known_as_quiet(one) for one in made)

    def _is_known_as_quiet(self, decorator: ast.expr) -> bool:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        dotted = self._names.qualified(callee)
        if dotted is None:
            return last_name(callee) in ("setter", "deleter") or bool(decorator_name(self._names, decorator))
        return bool(decorator_name(self._names, decorator)) or known_call(dotted).does in _QUIET

    def _is_quiet_base(self, base: ast.expr) -> bool:
        named = base.value if isinstance(base, ast.Subscript) else base
        dotted = self._names.qualified(named) or ""
        profile = self._project.classes.profile(named)
        return bool(profile and (profile.is_operator or profile.is_hook)) or known_call(dotted).does in _QUIET

    def _call(self, call: ast.Call, survey: Survey) -> None:
        callee = call.func
        if read := read_of(self._names, call):
            survey.reads.append(read)
        elif self._builds_tasks(call):
            survey.effects.append(Effect(Does.BUILDS_TASK, call))
        elif definition := self._project.classes.definition(callee):
            self._construct(call, definition, survey)
        elif functions := self._sites.targets(call) or (isinstance(callee, ast.Attribute) and self._methods(callee)):
            survey.code += functions
            for decorator in (decorator for function in functions for decorator in function.decorator_list):
                if not self._is_quiet_decorator(decorator):
                    survey.effects.append(Effect(Does.UNKNOWN, decorator))
        elif last_name(callee) != "__init__":  # of a library's base class, which `_construct` judges
            self._library_call(call, survey)

    def _methods(self, node: ast.Attribute) -> list[Function]:
        """Empty unless every object that it may be taken from is of one of the project's classes."""
        if node.attr not in self._sites.method_names or self._names.origins(node):
            return []
        owners = [node.value] if self_class(node.value) else self._project.fact(Mappings).values(node.value)
        found = [
            self._sites.methods(owner, node.attr) if isinstance(owner, ast.Call | ast.Name) else [] for owner in owners
        ]
        return [method for methods in found for method in methods] if all(found) else []

    def _builds_tasks(self, call: ast.Call) -> bool:
        function = defined_function(self._names, call.func)
        return bool(
            any(given.arg in ("task_id", "dag", "group_id") for given in call.keywords)
            or last_name(call.func).endswith(("Operator", "Sensor", "DAG", "Dag", "TaskGroup"))
            or last_name(call.func) in ("override", "expand", "expand_kwargs")
            or self._project.classes.operator_built(call)
            or (function and any(_makes_tasks(decorator_name(self._names, found)) for found in function.decorator_list))
        )

    def _construct(self, call: ast.Call, definition: ast.ClassDef, survey: Survey) -> None:
        for owner in self._sites.lineage(definition):
            for name in ("__init__", "__new__", "__post_init__", "model_post_init"):
                survey.code += self._sites.defined_in(owner, name)
            if any(given.arg == "metaclass" and not self._is_quiet_base(given.value) for given in owner.keywords):
                survey.effects.append(Effect(Does.UNKNOWN, call))
            for base in (base for base in owner.bases if not self._project.classes.definition(base)):
                profile = self._project.classes.profile(base)
                named = base.value if isinstance(base, ast.Subscript) else base
                dotted = "airflow.hooks.base.BaseHook" if profile and profile.is_hook else self._names.qualified(named)
                self._known(call, dotted or "", survey)

    def _library_call(self, call: ast.Call, survey: Survey) -> None:
        callee, dotted = call.func, self._kinds.callee(call)
        profile = self._project.classes.profile(callee)
        if profile and profile.is_hook:
            survey.effects.append(Effect(Does.READS_ENVIRONMENT, call, dotted))
            survey.work.append((call, HOOK))
        elif airflow_name(self._names, callee).startswith("Variable."):
            survey.effects.append(Effect(Does.WRITES_REMOTE, call, dotted))
        elif last_name(callee) == "open" and _opens_for_writing(call, dotted):
            survey.effects.append(Effect(Does.WRITES_FILE, call, dotted))
        elif changed := self._changed_by(call, dotted):
            is_known = dotted == "setattr" or self._kinds.of(changed) in (Kind.PLAIN, Kind.CONTAINER, Kind.FRAME)
            if not self._is_own(changed):
                survey.effects.append(Effect(Does.CHANGES_OBJECT, call, dotted))
            elif not is_known:
                survey.effects.append(Effect(Does.UNKNOWN, call, dotted))
        else:
            self._known(call, dotted, survey)
            if calls_at_once(dotted):
                self._call_arguments(call, survey)

    def _changed_by(self, call: ast.Call, dotted: str) -> ast.expr | None:
        if dotted in ("setattr", "next"):
            return call.args[0] if call.args and not isinstance(call.args[0], ast.GeneratorExp | ast.Call) else None
        is_method = isinstance(call.func, ast.Attribute) and dotted.startswith("<")
        return (
            call.func.value
            if isinstance(call.func, ast.Attribute) and is_method and is_mutating_method(call.func)
            else None
        )

    def _known(self, call: ast.Call, dotted: str, survey: Survey) -> None:
        known = known_call(dotted)
        does = known.does
        if known.gives is Kind.FRAME and any(string_value(given) in _CLOCK_WORDS for given in call.args):
            does |= Does.READS_CLOCK
        if known.gives in (Kind.REPLY, Kind.CLIENT, Kind.FRAME) and isinstance(parent(call), ast.Expr):
            does |= Does.UNKNOWN  # its result is thrown away, so it is there for an effect
        survey.effects.append(Effect(does, call, dotted))
        if kind := work_of(dotted):
            survey.work.append((call, kind))

    def _call_arguments(self, call: ast.Call, survey: Survey) -> None:
        """The functions given to `map`, `sorted` and their like."""
        for given in (*call.args, *(keyword.value for keyword in call.keywords)):
            if code := given if isinstance(given, ast.Lambda) else defined_function(self._names, given):
                survey.code.append(code)
            elif last_name(call.func) in ("map", "filter") and call.args[:1] == [given]:
                dotted = "bool" if isinstance(given, ast.Constant) else self._kinds.name_of(given)
                survey.effects.append(Effect(known_call(dotted).does, call, dotted))


_QUIET = (Does.NOTHING, Does.READS_ANNOTATIONS)


def _makes_tasks(decorator: str) -> bool:
    return decorator.partition(".")[0] in ("task", "task_group", "dag", "setup", "teardown", "asset")


def evaluated(root: ast.AST) -> Iterator[ast.AST]:
    """Leaves out the bodies of the functions that it only defines."""
    pending: list[ast.AST] = [*root.body] if isinstance(root, Function) else [root]
    pending = [root.body] if isinstance(root, ast.Lambda) else pending
    for node in pending:
        yield node
        if isinstance(node, Function | ast.Lambda):
            decorators = [found for found in getattr(node, "decorator_list", ()) if isinstance(found, ast.Call)]
            given = [part for call in decorators for part in (*call.args, *call.keywords)]
            pending += [*node.args.defaults, *filter(None, node.args.kw_defaults), *given]
        elif isinstance(node, ast.ClassDef):
            pending += node.body
        elif isinstance(node, ast.If) and (is_main_guard(node) or is_type_checking_guard(node)):
            pending += node.orelse
        elif not isinstance(node, ast.Name | ast.Constant):
            pending += ast.iter_child_nodes(node)


def _is_class_attribute(node: ast.expr) -> bool:
    """`self.instances`, where the class body makes the list that all its objects share."""
    owner = self_class(node.value) if isinstance(node, ast.Attribute) else None
    symbol = inner_scope(owner).symbols.get(last_name(node)) if owner else None
    return isinstance(assigned_value(symbol), ast.List | ast.Dict | ast.Set)


def _opens_for_writing(call: ast.Call, dotted: str) -> bool:
    mode = argument(call, 0 if dotted.startswith("<") else 1, "mode")
    return mode is not None and not set(string_value(mode) or "w") <= set("rbt")
