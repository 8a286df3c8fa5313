"""Groups the operators by the code that builds their child DAG. Each such family is one change."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dagfix.analysis.airflow.api import builds_dag, decorator_name
from dagfix.analysis.airflow.task import Form, Place, Task
from dagfix.analysis.flow.frames import Bound, Frame
from dagfix.analysis.flow.mappings import Entries
from dagfix.analysis.flow.strings import HOLE
from dagfix.analysis.flow.values import assigned_value
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import (
    ancestors,
    argument,
    call_of,
    inner_scope,
    is_inside,
    keyword,
    last_name,
    parent,
    scope_of,
    statement_of,
    symbol_of,
)
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.operators import OPERATOR, is_airflows_own
from dagfix_codemods.subdags.find.program import Files, Parent, Program

_UNTRACED = "the child DAG cannot be traced to one DAG(...) call"
_BY_HAND = "build the child in one function that makes the DAG and returns it"


@dataclass(frozen=True)
class Child:
    dag: ast.Call
    name: ast.Name
    """Where it is bound: by an assignment, or by `with ... as`."""
    factory: Function | None
    """None if it is built where its operator is."""

    @property
    def statement(self) -> ast.stmt:
        return statement_of(self.dag)

    @property
    def id(self) -> ast.expr | None:
        return argument(self.dag, 0, "dag_id")


@dataclass(frozen=True, eq=False)
class Site:
    """One `SubDagOperator(...)` in the source. It may be run many times."""

    program: Program
    call: ast.Call
    task_id: ast.expr
    given: ast.expr
    """What `subdag=` is."""
    made_by: tuple[ast.Call, ...]
    """The calls that lead to the factory, through any functions that only hand on its result."""
    child: Child

    @property
    def factory_call(self) -> ast.Call | None:
        return self.made_by[-1] if self.made_by else None

    @cached_property
    def keywords(self) -> Entries:
        return self.program.mappings.keywords(self.call)

    @property
    def files(self) -> Files:
        """Those that run the operator."""
        return self.program.files_running(self.call)

    @cached_property
    def parent_dag(self) -> Parent:
        return self.files.parent(self.parents)

    @cached_property
    def occurrences(self) -> list[Task]:
        unreached = Task(self.program.project, Form.UNKNOWN_CLASS, OPERATOR, (self.call,), place=Place(repeats=True))
        return self.files.built_at.get(self.call) or [unreached]

    def child_argument(self, *names: str) -> list[Bound]:
        """What this operator's child is given under any of the names, also through its factory's `**kwargs`."""
        dag, frame = self.child.dag, self.child_frame
        call = Task(self.program.project, Form.UNKNOWN_CLASS, "DAG", (dag,), place=Place(frame))
        return [value for name in names for bound in call.given(name) for value in self.program.values(*bound)]

    def parent_argument(self, *names: str) -> list[Bound]:
        given = (self.program.mappings.keywords(dag).values for dag in self.parents)
        written = (value for one in given for name in names for value in one.get(name, ()))
        return [value for node in written for value in self.program.values(node)]

    @property
    def frame(self) -> Frame | None:
        return self.occurrences[0].frame if len(self.occurrences) == 1 else None

    @cached_property
    def child_frame(self) -> Frame | None:
        frame = self.frame
        for call in self.made_by:
            frame = Frame(function_called(self.program, call), call, frame)
        return frame

    @cached_property
    def parents(self) -> tuple[ast.expr, ...]:
        return self.program.dags.dags(self.call).found

    @cached_property
    def parent_ids(self) -> frozenset[str]:
        return frozenset(text for dag in self.parents for text in self.program.ids.of_dag(dag)) or frozenset([HOLE])

    @cached_property
    def labels(self) -> frozenset[str]:
        return frozenset(label for task in self.occurrences for label in task.ids)

    @cached_property
    def group_ids(self) -> frozenset[str]:
        """The operator's full task ids, which become the groups'."""
        return frozenset(text for task in self.occurrences for text in task.full_ids)

    @cached_property
    def child_ids(self) -> frozenset[str]:
        written = self.program.ids.of_dag(self.child.dag, self.child_frame)
        required = frozenset(f"{dag_id}.{label}" for dag_id in self.parent_ids for label in self.labels)
        return required if any(HOLE in text for text in written) else written

    @cached_property
    def open_parent(self) -> ast.withitem | None:
        """The `with` that the parent DAG is open in, if the source shows it."""
        explicit = keyword(self.call, "dag")
        for block in (outer for outer in ancestors(self.call) if isinstance(outer, ast.With)):
            for item in block.items:
                values = [value for value, _ in self.program.values(item.context_expr)]
                if any(self.program.is_dag(value) for value in values):
                    written = [ast.unparse(part) for part in (item.context_expr, item.optional_vars) if part]
                    return item if explicit is None or ast.unparse(explicit) in written else None
        return None

    @property
    def is_ambient(self) -> bool:
        """A `with` or `@dag` gives the parent to whatever is built here."""
        return keyword(self.call, "dag") is None or self.open_parent is not None

    @property
    def parent(self) -> ast.expr | None:
        """What names the parent DAG here."""
        item = self.open_parent
        opened = (item.optional_vars or item.context_expr) if item else None
        is_name = isinstance(opened, ast.Name | ast.Attribute) and scope_of(opened) is scope_of(self.call)
        return keyword(self.call, "dag") or (opened if is_name else None)


def site_of(program: Program, call: ast.Call) -> Site:
    if not is_airflows_own(program.project, call):
        raise Blocked.at(call, "it is a subclass of SubDagOperator", "move what the subclass adds to the group")
    given, task_id = keyword(call, "subdag"), keyword(call, "task_id")
    if given is None or task_id is None:
        raise Blocked.at(call, "its task_id or subdag is not written in the call", "give both by keyword")
    if hidden := unpacked_places(program, call):
        raise Blocked.at(call, f"its {hidden[0]} is not written in the call", "give it by keyword")
    if isinstance(given, ast.Call):
        return Site(program, call, task_id, given, *_of_factory(program, given))
    name, value = _binding(program, given, given)
    if builds_dag(program.names, value.func):
        return Site(program, call, task_id, given, (), Child(value, name, None))
    return Site(program, call, task_id, given, *_of_factory(program, value))


def unpacked_places(program: Program, call: ast.Call) -> list[str]:
    """The keywords that say where the operator belongs, and that it gets through `**`."""
    given = program.mappings.keywords(call).values
    return [name for name in ("dag", "task_group") if name in given and not keyword(call, name)]


def _binding(program: Program, read: ast.expr | None, at: ast.AST) -> tuple[ast.Name, ast.Call]:
    """The one `name = call(...)` or `with call(...) as name`, in the same scope, behind a name."""
    bindings = program.sources(read) if isinstance(read, ast.Name) else None
    match bindings:
        case [ast.Name() as name] if read and scope_of(name) is scope_of(read).unit:
            match parent(name):
                case ast.Assign(targets=[_], value=ast.Call() as call) | ast.AnnAssign(value=ast.Call() as call):
                    return name, call
                case ast.withitem(context_expr=ast.Call() as call):
                    return name, call
    raise Blocked.at(at, _UNTRACED, _BY_HAND)


def function_called(program: Program, call: ast.Call) -> Function:
    """Also in `load = SubDagOperator(subdag=load())`, where the name then comes to mean something else."""
    targets: Sequence[ast.AST] = program.sites.targets(call)
    if not targets and (symbol := takes_over_name(call)):
        first = symbol.bindings[0]
        imported = program.names.definition(first) if isinstance(first, ast.alias) else None
        targets = imported.bindings if imported else [first]
    match targets:
        case [ast.FunctionDef() as function] if function.name != "__init__":
            return function
    raise Blocked.at(call, "the function that builds the child is not found in the project", _BY_HAND)


def takes_over_name(call: ast.Call) -> Symbol | None:
    symbol, statement = symbol_of(call.func), statement_of(call)
    is_rebound = symbol and len(symbol.bindings) == 2 and is_inside(symbol.bindings[1], statement)
    return symbol if is_rebound and symbol and symbol.uses[0] is call.func else None


def _of_factory(
    program: Program, call: ast.Call, before: tuple[ast.Call, ...] = ()
) -> tuple[tuple[ast.Call, ...], Child]:
    factory = function_called(program, call)
    for decorator in factory.decorator_list:
        if last_name(decorator) not in ("staticmethod", "classmethod"):
            cure = "make it a @task_group" if decorator_name(program.names, decorator) == "dag" else ""
            raise Blocked.at(decorator, "the function that builds the child is decorated", cure)
    returns = returns_of(factory)
    results = [_handed_back(program, node.value) for node in returns]
    match results:
        case [ast.Call() as inner] if not builds_dag(program.names, inner.func) and call not in before:
            return _of_factory(program, inner, (*before, call))
    bindings = {_binding(program, result, node) for result, node in zip(results, returns, strict=True)}
    if len(bindings) != 1 or not builds_dag(program.names, next(iter(bindings))[1].func):
        raise Blocked.at(factory, _UNTRACED, _BY_HAND)
    ((name, dag),) = bindings
    return (*before, call), Child(dag, name, factory)


def returns_of(function: Function) -> list[ast.Return]:
    scope = inner_scope(function)
    return [node for node in ast.walk(function) if isinstance(node, ast.Return) and scope_of(node) is scope]


def _handed_back(program: Program, result: ast.expr | None) -> ast.expr | None:
    """The `child` of `fill(child)`, if that returns what it is given; the call behind a name that only holds it."""
    symbol = symbol_of(result) if result else None
    value = assigned_value(symbol) if symbol and len(symbol.uses) == 1 and symbol.scope.outer else None
    if isinstance(value, ast.Call) and program.sites.targets(value):
        return value
    if isinstance(result, ast.Call):
        values = {value for value, _ in program.values(result)}
        for given in (*result.args, *(named.value for named in result.keywords)):
            if isinstance(given, ast.Name) and {value for value, _ in program.values(given)} == values:
                return given
    return result


def uses_of(program: Program, name: ast.Name) -> list[ast.Name]:
    """The reads that may see this binding of the name."""
    symbol = symbol_of(name)
    uses = [use for use in (symbol.uses if symbol else ()) if name in (program.sources(use) or [name])]
    for use in uses:
        if program.sources(use) != [name]:
            raise Blocked.at(use, "the child's variable may also hold something else", "give it a name of its own")
    return uses


def other_uses(program: Program, function: Function, sites: list[Site]) -> list[ast.expr]:
    """Of a factory, beside building the children of these operators."""
    symbol, calls = symbol_of(function), [call for site in sites for call in site.made_by]
    if symbol and not isinstance(symbol.scope.node, ast.ClassDef):
        rebound = [name for call in calls if (name := takes_over_name(call))]
        uses = [use for use in program.names.references(symbol) if symbol_of(use) not in rebound]
    else:
        uses = [use for use in program.sites.attributes(function.name) if _may_call(program, use, function)]
    return [use for use in uses if call_of(use) not in calls]


def _may_call(program: Program, use: ast.Attribute, method: Function) -> bool:
    call = call_of(use)
    return call is None or method in (program.sites.targets(call) or [method])
