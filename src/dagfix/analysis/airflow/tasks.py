"""Which tasks there are: of a class, under `@task` or mapped, and built directly or through helpers.

`at`, `in_module`, `all` and `of_dag` give one `Task` for each call in the source, whoever reaches it. `built_by` and
`of_file` follow the calls, and give one for each way in which it is reached.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property

from dagfix.analysis.airflow.api import airflow_name, decorator_name, is_task_decorator, task_decorator
from dagfix.analysis.airflow.task import Form, Place, Task, is_expansion
from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.flow.frames import Frame, Frames, frame_of
from dagfix.analysis.flow.values import follow
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Comprehension, Function
from dagfix.analysis.python.tree import is_main_guard, keyword, last_name, module_of, parent, scope_of, symbol_of

StaysOut = Callable[[Function], bool]

_PREPARING = ("override", "partial")
_CHAINED = (*_PREPARING, "expand", "expand_kwargs")
_BUILD_NOTHING = ast.Name | ast.Constant | Function | ast.Lambda | ast.ClassDef
_LONGEST_CHAIN = 8


class Tasks:
    """Use `project.fact(Tasks)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._names = project.names
        self._frames = project.fact(Frames)
        self._barren: set[tuple[Function, StaysOut | None]] = set()
        self.at = cache(self._at)
        self.in_module = cache(self._in_module)
        self.of_file = cache(self._of_file)

    def _at(self, call: ast.Call) -> Task | None:
        """The task that a call builds, or that it prepares, as `partial` and `override` do."""
        return self._recognise(call, None)

    def _in_module(self, module: Module) -> list[Task]:
        """In the order of the source. Ask `project.phases.parsing(task.call)` whether Airflow builds it."""
        names = self._task_functions
        calls = [call for call, name in module.fact(_candidates) if not name or name in names]
        return [task for call in calls if last_name(call.func) not in _PREPARING and (task := self.at(call))]

    @cached_property
    def all(self) -> list[Task]:
        """Those that are built while Airflow parses the DAG folder."""
        found = (task for module in self._project.loaded_modules for task in self.in_module(module))
        return [task for task in found if self._project.phases.parsing(task.call)]

    def of_dag(self, dag: ast.expr) -> list[Task]:
        """Those that may be in a DAG of `Task.dags`."""
        near = map(self._by_dag, self._project.modules_run_by(self._project.phases.parsing(dag)))
        return [task for by_dag in near for task in by_dag.get(dag, ())]

    def built_by(
        self, nodes: Iterable[ast.AST], place: Place | None = None, stays_out: StaysOut | None = None
    ) -> Iterator[Task]:
        """Those that some statements build, also through the functions that they call."""
        pending = [(node, place or Place()) for node in nodes][::-1]
        children: list[ast.AST]
        while pending:
            node, place = pending.pop()
            if isinstance(node, _BUILD_NOTHING) or is_main_guard(node):
                continue
            if isinstance(node, ast.Call):
                yield from self._of_call(node, place, stays_out)
                calls, callee = _written_chain(node)
                children = [*(part for call in calls for part in (*call.args, *call.keywords)), callee]
            else:
                children = list(ast.iter_child_nodes(node))
            inside = self._inside(node, place)
            pending += [(child, inside) for child in reversed(children)]

    def _of_file(self, module: Module, stays_out: StaysOut | None = None) -> list[Task]:
        return list(self.built_by(module.tree.body, Place(), stays_out))

    @cached_property
    def _by_dag(self) -> Callable[[Module], dict[ast.expr, list[Task]]]:
        @cache
        def index(module: Module) -> dict[ast.expr, list[Task]]:
            found = defaultdict(list)
            for task in self.in_module(module):
                for dag in task.dags.found:
                    found[dag].append(task)
            return found

        return index

    @cached_property
    def _task_functions(self) -> frozenset[str]:
        """The names under which a decorated function may be called."""
        return frozenset().union(*(module.fact(_decorated_names) for module in self._project.modules.values()))

    def _recognise(self, call: ast.Call, frame: Frame | None) -> Task | None:
        project, names = self._project, self._names
        calls, callee = self._chain(call, frame)
        if (profile := project.classes.profile(callee)) and profile.is_operator:
            return Task(project, Form.OPERATOR, profile.name, calls, profile, project.classes.definition(callee))
        function = defined_function(names, callee)
        if function and (decorator := task_decorator(names, function)):
            return Task(project, Form.DECORATED, decorator_name(names, decorator), calls, None, function, decorator)
        if len(calls) > 1 and is_task_decorator(names, callee):
            return self._decorated_by_hand(calls)
        is_named_so = last_name(callee).endswith(("Operator", "Sensor")) and not function
        if is_named_so or (keyword(call, "task_id") and self._may_be_class(call, callee, frame)):
            return Task(project, Form.UNKNOWN_CLASS, last_name(callee), calls, None, project.classes.definition(callee))
        return None

    def _may_be_class(self, call: ast.Call, callee: ast.expr, frame: Frame | None) -> bool:
        if definition := self._project.classes.definition(callee):
            profile = self._project.classes.own_profile(definition)
            return not (profile and profile.complete) and not self._frames.functions(call, callee, frame)
        is_other = (
            last_name(callee) in ("__init__", "dict", "format") or decorator_name(self._names, call)[:1].islower()
        )
        return not is_other and not self._frames.functions(call, callee, frame)

    def _decorated_by_hand(self, calls: tuple[ast.Call, ...]) -> Task | None:
        """`task(load)(day)` and `task(retries=1)(load)(day)`."""
        for position in range(len(calls) - 1, max(len(calls) - 3, 0), -1):
            if calls[position].args and (function := defined_function(self._names, calls[position].args[0])):
                name = decorator_name(self._names, calls[-1])
                return Task(self._project, Form.DECORATED, name, calls[:position], None, function, calls[-1])
        return None

    def _chain(self, call: ast.Call, frame: Frame | None) -> tuple[tuple[ast.Call, ...], ast.expr]:
        """The calls for one task, also through names and `functools.partial`, and the class or function behind them."""
        calls, callee = _written_chain(call)
        while len(calls) < _LONGEST_CHAIN and not self._names.qualified(callee):
            behind = self._behind(callee, frame, is_expanded=is_expansion(calls[-1]))
            if not isinstance(behind, ast.Call):
                return tuple(calls), behind
            if behind.args and self._names.qualified(behind.func) == "functools.partial":
                calls, callee = [*calls, behind], behind.args[0]
                continue
            more, start = _written_chain(behind)
            if last_name(behind.func) not in _PREPARING and not is_task_decorator(self._names, start):
                break
            calls, callee = calls + more, start
        return tuple(calls), callee

    def _behind(self, callee: ast.expr, frame: Frame | None, is_expanded: bool) -> ast.expr:
        """What a variable or a parameter holds, if that is one thing."""
        symbol = self._names.definition(callee)
        if not is_expanded and (symbol is None or isinstance(symbol.bindings[0], Function | ast.ClassDef)):
            return callee
        if (followed := follow(self._names, callee)) is not callee and not isinstance(followed, ast.Call):
            return followed
        match self._frames.values(callee, frame):
            case [(ast.Call() | ast.Name() | ast.Attribute() as only, _)]:
                return only
            case [(ast.FunctionDef() | ast.ClassDef() as only, _)] if own := symbol_of(only):
                return next(iter(self._names.references(own)), callee)
        return callee

    def _of_call(self, call: ast.Call, place: Place, stays_out: StaysOut | None) -> Iterator[Task]:
        if group := keyword(call, "task_group"):
            place = replace(place, groups=(*place.groups, *self._frames.values(group, place.frame)))
        if _may_have_returned(call):
            place = replace(place, is_optional=True)
        calls, callee = self._chain(call, place.frame)
        if task := self._recognise(call, place.frame):
            yield from [] if last_name(call.func) in _PREPARING else [replace(task, place=place)]
        elif functions := self._frames.functions(call, callee, place.frame):
            for function in functions if last_name(call.func) not in _PREPARING else ():
                yield from self._of_function(function, calls, place, stays_out)
        elif self._seems_to_build(call, callee):
            yield Task(self._project, Form.LIBRARY, last_name(callee), calls, place=place)

    def _of_function(
        self, function: Function, calls: tuple[ast.Call, ...], place: Place, stays_out: StaysOut | None
    ) -> Iterator[Task]:
        names, call = self._names, calls[0]
        if decorator := task_decorator(names, function):
            name = decorator_name(names, decorator)
            yield Task(self._project, Form.DECORATED, name, calls, None, function, decorator, place)
        elif stays_out and stays_out(function):
            values = [bound for given in call.args[:1] for bound in self._frames.values(given, place.frame)]
            groups = (*place.groups, *(bound for bound in values if self.is_group(bound[0])))
            place = replace(place, groups=groups, is_optional=True)
            yield Task(self._project, Form.UNENTERED, function.name, calls, place=place)
        elif (function, stays_out) not in self._barren and not frame_of(function, place.frame):
            inner = replace(place, frame=Frame(function, call, place.frame))
            if any(decorator_name(names, part) == "task_group" for part in function.decorator_list):
                inner = replace(inner, groups=(*place.groups, (call, place.frame)))
            found = list(self.built_by(function.body, inner, stays_out))
            if not found and not _calls_a_parameter(function):
                self._barren.add((function, stays_out))
            yield from found

    def is_group(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and airflow_name(self._names, node.func) == "TaskGroup"

    def _inside(self, node: ast.AST, place: Place) -> Place:
        if isinstance(node, ast.With):
            values = (bound for item in node.items for bound in self._frames.values(item.context_expr, place.frame))
            return replace(place, groups=(*place.groups, *(one for one in values if self.is_group(one[0]))))
        if isinstance(node, ast.For | ast.While | Comprehension):
            return replace(place, repeats=True, is_optional=place.is_optional or not self._runs(node, place.frame))
        return replace(place, is_optional=True) if isinstance(node, ast.If | ast.IfExp | ast.Match) else place

    def _runs(self, loop: ast.AST, frame: Frame | None) -> bool:
        """Whether the whole body surely runs at least once."""
        if not isinstance(loop, ast.For) or any(isinstance(node, ast.Continue | ast.Break) for node in ast.walk(loop)):
            return False
        for value, outer in self._frames.values(loop.iter, frame):
            match value:
                case ast.List(elts=[first, *_]) | ast.Tuple(elts=[first, *_]) if not isinstance(first, ast.Starred):
                    continue
                case ast.Call(func=ast.Name(id="range"), args=[count]):
                    if all(isinstance(number, int) and number > 0 for number in self._frames.literals(count, outer)):
                        continue
            return False
        return True

    def _seems_to_build(self, call: ast.Call, callee: ast.expr) -> bool:
        dotted = self._names.qualified(callee) or ""
        if "." not in dotted or dotted.partition(".")[0] in ("airflow", *sys.stdlib_module_names):
            return False
        outer = parent(call)
        is_wired = isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.RShift | ast.LShift)
        words = last_name(callee).lower()
        return is_wired or bool(keyword(call, "dag")) or any(word in words for word in ("task", "operator", "sensor"))


def _written_chain(call: ast.Call) -> tuple[list[ast.Call], ast.expr]:
    """The calls of one expression such as `a.partial(...).expand(...)`, the last first, and its `a`."""
    calls = [call]
    while True:
        callee = calls[-1].func
        is_chained = isinstance(callee, ast.Attribute) and callee.attr in _CHAINED
        inner = callee.value if is_chained and isinstance(callee, ast.Attribute) else callee
        if not isinstance(inner, ast.Call) or (is_expansion(calls[-1]) and last_name(inner.func) not in _PREPARING):
            return calls, inner
        calls.append(inner)


def _candidates(module: Module) -> list[tuple[ast.Call, str]]:
    """A quick sieve. A call that comes with a name builds a task only if that is a decorated function's."""
    found = []
    for call in module.nodes(ast.Call):
        name = last_name(call.func)
        is_likely = not name or name[0].isupper() or name in _CHAINED
        if is_likely or (call.keywords and any(given.arg in ("task_id", None) for given in call.keywords)):
            found.append((call, ""))
        else:
            found.append((call, name))
    return sorted(found, key=lambda entry: (entry[0].lineno, entry[0].col_offset))


def _decorated_names(module: Module) -> frozenset[str]:
    """With every name that may stand for one: an import's `as`, or `quick = load.override(...)`."""
    found = {function.name for function in module.functions if function.decorator_list}
    found.update(alias.asname for alias in module.nodes(ast.alias) if alias.asname)
    for statement in module.nodes(ast.Assign):
        if isinstance(statement.value, ast.Call) and last_name(statement.value.func) in (*_PREPARING, "task", ""):
            found.update(map(last_name, statement.targets))
    return frozenset(found)


def _calls_a_parameter(function: Function) -> bool:
    """Then what it builds depends on its caller."""
    symbols = (symbol_of(node.func) for node in ast.walk(function) if isinstance(node, ast.Call))
    return any(symbol and isinstance(symbol.bindings[0], ast.arg) for symbol in symbols)


def _may_have_returned(call: ast.Call) -> bool:
    return module_of(call).fact(_first_returns).get(scope_of(call).node, call.lineno) < call.lineno


def _first_returns(module: Module) -> dict[ast.AST, int]:
    """For each function, the line on which its first `return` ends."""
    return {scope_of(node).node: node.end_lineno or 0 for node in reversed(module.nodes(ast.Return))}
