"""What evaluating a piece of code does, through the project's own functions and constructors."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from dagfix.analysis.airflow.api import airflow_name, decorator_name
from dagfix.analysis.airflow.lookups import Read, read_of
from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.flow.values import assigned_value, is_mutating_method
from dagfix.analysis.libraries import known_calls
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    argument,
    class_around,
    function_around,
    inner_scope,
    is_main_guard,
    last_name,
    parent,
    scope_of,
    string_value,
    symbol_of,
)
from dagfix.catalog.loggers import LOG_METHODS

_PLAIN_AIRFLOW_OBJECTS = frozenset({"Dataset", "Asset", "Param", "Secret", "LoggingMixin", "AirflowException"})


@dataclass
class Survey:
    reads: list[Read] = field(default_factory=list)
    """Of Variables and Connections."""
    work: list[tuple[ast.Call, str]] = field(default_factory=list)
    """Slow calls, each with its kind in plain words."""
    doubt: ast.AST | None = None
    """The first call that is not known to leave everything else as it was."""
    command: ast.AST | None = None
    """The first such call whose result is thrown away, so that it is there for its effect."""
    effect: ast.AST | None = None
    """The first thing that visibly changes what other code sees."""
    builds_tasks: bool = False
    names: list[ast.Name] = field(default_factory=list)
    """Reads of module-level names, here and in what is called."""

    def doubt_about(self, call: ast.Call) -> None:
        self.doubt = self.doubt or call
        if _is_dropped(call) and last_name(call.func) != "setLevel":
            self.command = self.command or call

    def include(self, other: "Survey") -> None:
        self.reads = list(dict.fromkeys([*self.reads, *other.reads]))
        self.work = list(dict.fromkeys([*self.work, *other.work]))
        self.names = list(dict.fromkeys([*self.names, *other.names]))
        self.doubt = self.doubt or other.doubt
        self.command = self.command or other.command
        self.effect = self.effect or other.effect
        self.builds_tasks |= other.builds_tasks


class Effects:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self._surveys: dict[ast.AST, Survey] = {}

    def of(self, node: ast.AST) -> Survey:
        """Of evaluating an expression, running a statement or a module, or calling a function."""
        if node not in self._surveys:
            survey = self._surveys[node] = Survey()  # stored first, for recursion
            for part in _evaluated(node):
                if isinstance(part, ast.Call):
                    self._call(part, survey)
                elif isinstance(part, ast.Name):
                    self._name(part, survey)
                elif isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load):
                    survey.effect = survey.effect or (None if self._is_own(part.value) else part)
                elif isinstance(part, Function | ast.ClassDef):
                    survey.effect = survey.effect or next(filter(self._registers, part.decorator_list), None)
        return self._surveys[node]

    def on_import(self, module: Module) -> Survey:
        return self.of(module.tree)

    def work_of(self, call: ast.Call) -> str | None:
        """The kind of slow work that this one call does, whatever its arguments do."""
        survey = Survey()
        self._call(call, survey)
        return survey.work[0][1] if survey.work else None

    def _registers(self, decorator: ast.expr) -> bool:
        """The decorator, or a function that it returns, puts what it decorates somewhere."""
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        function = defined_function(self._names, callee)
        if function is None:
            return last_name(callee).startswith(("register", "listens_for"))
        inner = [node for node in function.body if isinstance(node, Function)] if callee is not decorator else []
        return any(self.of(found).effect for found in (function, *inner))

    def _name(self, name: ast.Name, survey: Survey) -> None:
        symbol = symbol_of(name)
        is_global = symbol is None or symbol.scope.outer is None
        if is_global and isinstance(name.ctx, ast.Load):
            survey.names.append(name)
        elif symbol and symbol.scope.unit is not scope_of(name).unit and not isinstance(name.ctx, ast.Load):
            survey.effect = survey.effect or name

    def _is_own(self, target: ast.expr) -> bool:
        """The object was made by the code that changes it."""
        while isinstance(target, ast.Attribute | ast.Subscript):
            if _is_class_attribute(target):
                return False
            target = target.value
        symbol = symbol_of(target)
        if symbol is None or symbol.scope.unit is not scope_of(target).unit:
            return False
        is_foreign = isinstance(symbol.bindings[0], ast.alias | ast.arg) and symbol.name != "self"
        return not is_foreign and not isinstance(assigned_value(symbol), ast.Name | ast.Attribute | ast.Subscript)

    def _call(self, call: ast.Call, survey: Survey) -> None:
        callee, classes = call.func, self._project.classes
        if read := read_of(self._names, call):
            survey.reads.append(read)
        elif self._builds_tasks(call):
            survey.effect, survey.builds_tasks = survey.effect or call, True
        elif function := defined_function(self._names, callee) or self._own_method(callee):
            survey.include(self.of(function))
            survey.doubt = survey.doubt or next(filter(self._is_unknown_decorator, function.decorator_list), None)
        elif definition := classes.definition(callee):
            self._construct(call, definition, survey)
        elif (profile := classes.profile(callee)) and profile.is_hook:
            survey.work.append((call, known_calls.HOOK))
        elif dotted := self._names.qualified(callee):
            self._library_call(call, dotted, survey)
        else:
            self._method_call(call, survey)

    def _builds_tasks(self, call: ast.Call) -> bool:
        function = defined_function(self._names, call.func)
        return bool(
            any(given.arg in ("task_id", "dag", "group_id") for given in call.keywords)
            or last_name(call.func).endswith(("Operator", "Sensor", "DAG", "Dag", "TaskGroup"))
            or last_name(call.func) in ("override", "expand", "expand_kwargs")
            or self._project.classes.operator_built(call)
            or (function and any(decorator_name(self._names, found) for found in function.decorator_list))
        )

    def _is_unknown_decorator(self, decorator: ast.expr) -> bool:
        dotted = self._names.qualified(decorator.func if isinstance(decorator, ast.Call) else decorator) or ""
        return not dotted.startswith(("functools.", "tenacity.", "backoff.", "staticmethod", "classmethod"))

    def _construct(self, call: ast.Call, definition: ast.ClassDef, survey: Survey) -> None:
        for method in definition.body:
            if isinstance(method, Function) and method.name in ("__init__", "__new__", "__post_init__"):
                survey.include(self.of(method))
        for base in definition.bases:
            profile, dotted = self._project.classes.profile(base), self._names.qualified(base) or ""
            if own := self._project.classes.definition(base):
                if own is not definition:
                    self._construct(call, own, survey)
            elif profile and profile.is_hook:
                survey.work.append((call, known_calls.HOOK))
            elif kind := known_calls.work_of(dotted):
                survey.work.append((call, kind))
            elif not known_calls.is_pure(dotted) and last_name(base) not in ("object", "ABC", "BaseModel", "Exception"):
                survey.doubt_about(call)

    def _own_method(self, callee: ast.expr) -> Function | None:
        """`self.method`, in the class that defines it."""
        if not isinstance(callee, ast.Attribute) or last_name(callee.value) != "self":
            return None
        caller = function_around(callee)
        owner = class_around(caller) if caller else None
        methods = (member for member in (owner.body if owner else ()) if isinstance(member, Function))
        return next((method for method in methods if method.name == callee.attr), None)

    def _library_call(self, call: ast.Call, dotted: str, survey: Survey) -> None:
        name = airflow_name(self._names, call.func)
        if _opens_for_writing(call) or name in ("Variable.set", "Variable.delete") or _changes_process(dotted):
            survey.effect = survey.effect or call
        elif dotted == "setattr" and call.args and _is_dropped(call):
            survey.effect = survey.effect or (None if self._is_own(call.args[0]) else call)
        elif _is_dropped(call) and not _only_reports(dotted):
            survey.doubt_about(call)
            kind = known_calls.work_of(dotted) or known_calls.RISKY_WORK.get(dotted)
            survey.work += [(call, kind)] if kind else []
        elif kind := known_calls.work_of(dotted):
            survey.work.append((call, kind))
        elif name.endswith("Hook") or name == "BaseHook.get_hook":
            survey.work.append((call, known_calls.HOOK))
        elif not known_calls.is_pure(dotted) and name not in _PLAIN_AIRFLOW_OBJECTS and not _only_reports(dotted):
            survey.doubt_about(call)
            survey.command = survey.command or (call if known_calls.is_switch(dotted) else None)
            survey.work += [(call, known_calls.RISKY_WORK[dotted])] if dotted in known_calls.RISKY_WORK else []

    def _method_call(self, call: ast.Call, survey: Survey) -> None:
        callee = call.func
        method = callee.attr if isinstance(callee, ast.Attribute) else ""
        if isinstance(callee, ast.Attribute) and is_mutating_method(callee):
            survey.effect = survey.effect or (None if self._is_own(callee.value) else call)
        elif _opens_for_writing(call):
            survey.effect = survey.effect or call
        elif method in known_calls.WORK_METHODS:
            survey.work.append((call, known_calls.WORK_METHODS[method]))
        elif method not in known_calls.CHECKS_AND_REPORTS and (
            method not in known_calls.PURE_METHODS or _is_dropped(call)
        ):
            survey.doubt_about(call)


def _evaluated(root: ast.AST) -> Iterator[ast.AST]:
    """Leaves out the bodies of the functions that it only defines."""
    pending: list[ast.AST] = list(root.body) if isinstance(root, Function) else [root]
    for node in pending:
        yield node
        if isinstance(node, Function | ast.Lambda):
            pending += [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        elif not isinstance(node, ast.Name | ast.Constant) and not is_main_guard(node):
            pending += ast.iter_child_nodes(node)


def _is_dropped(call: ast.Call) -> bool:
    return isinstance(parent(call), ast.Expr)


def _is_class_attribute(node: ast.expr) -> bool:
    """`self.instances`, where the class body makes the list that all its objects share."""
    method = function_around(node) if isinstance(node, ast.Attribute) and last_name(node.value) == "self" else None
    owner = class_around(method) if method else None
    symbol = inner_scope(owner).symbols.get(last_name(node)) if owner else None
    return isinstance(assigned_value(symbol), ast.List | ast.Dict | ast.Set)


def _opens_for_writing(call: ast.Call) -> bool:
    if last_name(call.func) != "open":
        return False
    mode = argument(call, 1 if isinstance(call.func, ast.Name) else 0, "mode")
    return mode is not None and not set(string_value(mode) or "w") <= set("rbt")


def _changes_process(dotted: str) -> bool:
    changing = ("os.environ.update", "os.environ.setdefault", "os.putenv", "os.chdir", "dotenv.load_dotenv")
    return dotted in changing or dotted.startswith("sys.path.")


def _only_reports(dotted: str) -> bool:
    owner, _, name = dotted.rpartition(".")
    return dotted == "print" or (owner == "logging" and name in LOG_METHODS) or name.endswith(("Error", "Exception"))
