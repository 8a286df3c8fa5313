"""Groups the operators by the code that builds their child DAG. Each such family is one change."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dagfix.analysis.airflow.api import builds_dag, decorator_name
from dagfix.analysis.flow.mappings import Entries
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
    module_of,
    parent,
    scope_of,
    statement_of,
    symbol_of,
)
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.operators import OPERATOR, is_airflows_own
from dagfix_codemods.subdags.find.tasks import Builders, Place, Task, full_ids
from dagfix_codemods.subdags.find.values_by_caller import Frame, Reader
from dagfix_codemods.subdags.ids.strings import ANY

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

    reader: Reader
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
        return self.reader.mappings.keywords(self.call)

    @cached_property
    def neighbourhood(self) -> list[Task]:
        """Every task of the DAG files that run the operator."""
        project = self.reader.project
        paths = project.phases.paths(project.phases.parsing(self.call))
        return [task for path in paths for task in project.fact(Builders).of_file(project.modules[path])]

    @cached_property
    def occurrences(self) -> list[Task]:
        found = [task for task in self.neighbourhood if task.call is self.call]
        return found or [Task(self.reader, self.call, Place(repeats=True), OPERATOR)]

    @property
    def frame(self) -> Frame | None:
        return self.occurrences[0].frame if len(self.occurrences) == 1 else None

    @property
    def child_frame(self) -> Frame | None:
        frame = self.frame
        for call in self.made_by:
            frame = Frame(function_called(self.reader, call), call, frame)
        return frame

    @cached_property
    def parents(self) -> tuple[ast.expr, ...]:
        return self.reader.dags.dags(self.call).found

    @cached_property
    def parent_ids(self) -> frozenset[str]:
        return frozenset(text for dag in self.parents for text in self.reader.dag_ids(dag)) or frozenset([ANY])

    @cached_property
    def labels(self) -> frozenset[str]:
        return frozenset(label for task in self.occurrences for label in task.ids)

    @cached_property
    def group_ids(self) -> frozenset[str]:
        """The operator's full task ids, which become the groups'."""
        return frozenset(text for task in self.occurrences for text in full_ids(task))

    @cached_property
    def child_ids(self) -> frozenset[str]:
        written = self.reader.dag_ids(self.child.dag, self.child_frame)
        required = frozenset(f"{dag_id}.{label}" for dag_id in self.parent_ids for label in self.labels)
        return required if any(ANY in text for text in written) else written

    @cached_property
    def open_parent(self) -> ast.withitem | None:
        """The `with` that the parent DAG is open in, if the source shows it."""
        explicit = keyword(self.call, "dag")
        for block in (outer for outer in ancestors(self.call) if isinstance(outer, ast.With)):
            for item in block.items:
                values = [value for value, _ in self.reader.values(item.context_expr)]
                if any(isinstance(value, ast.Call) and builds_dag(self.reader.names, value.func) for value in values):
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


def site_of(reader: Reader, call: ast.Call) -> Site:
    if not is_airflows_own(reader.project, call):
        raise Blocked.at(call, "it is a subclass of SubDagOperator", "move what the subclass adds to the group")
    given, task_id = keyword(call, "subdag"), keyword(call, "task_id")
    if given is None or task_id is None:
        raise Blocked.at(call, "its task_id or subdag is not written in the call", "give both by keyword")
    if isinstance(given, ast.Call):
        return Site(reader, call, task_id, given, *_of_factory(reader, given))
    name, value = _binding(reader, given, given)
    if builds_dag(reader.names, value.func):
        return Site(reader, call, task_id, given, (), Child(value, name, None))
    return Site(reader, call, task_id, given, *_of_factory(reader, value))


def _binding(reader: Reader, read: ast.expr | None, at: ast.AST) -> tuple[ast.Name, ast.Call]:
    """The one `name = call(...)` or `with call(...) as name`, in the same scope, behind a name."""
    bindings = reader.sources(read) if isinstance(read, ast.Name) else None
    match bindings:
        case [ast.Name() as name] if read and scope_of(name) is scope_of(read).unit:
            match parent(name):
                case ast.Assign(targets=[_], value=ast.Call() as call) | ast.AnnAssign(value=ast.Call() as call):
                    return name, call
                case ast.withitem(context_expr=ast.Call() as call):
                    return name, call
    raise Blocked.at(at, _UNTRACED, _BY_HAND)


def function_called(reader: Reader, call: ast.Call) -> Function:
    """Also in `load = SubDagOperator(subdag=load())`, where the name then comes to mean something else."""
    targets: Sequence[ast.AST] = reader.sites.targets(call)
    if not targets and (symbol := takes_over_name(call)):
        first = symbol.bindings[0]
        imported = reader.names.definition(first) if isinstance(first, ast.alias) else None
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
    reader: Reader, call: ast.Call, before: tuple[ast.Call, ...] = ()
) -> tuple[tuple[ast.Call, ...], Child]:
    factory = function_called(reader, call)
    for decorator in factory.decorator_list:
        if last_name(decorator) not in ("staticmethod", "classmethod"):
            cure = "make it a @task_group" if decorator_name(reader.names, decorator) == "dag" else ""
            raise Blocked.at(decorator, "the function that builds the child is decorated", cure)
    returns = [node for node in module_of(factory).nodes(ast.Return) if scope_of(node) is inner_scope(factory)]
    results = [_handed_back(reader, node.value) for node in returns]
    match results:
        case [ast.Call() as inner] if not builds_dag(reader.names, inner.func) and call not in before:
            return _of_factory(reader, inner, (*before, call))
    bindings = {_binding(reader, result, node) for result, node in zip(results, returns, strict=True)}
    if len(bindings) != 1 or not builds_dag(reader.names, next(iter(bindings))[1].func):
        raise Blocked.at(factory, _UNTRACED, _BY_HAND)
    ((name, dag),) = bindings
    return (*before, call), Child(dag, name, factory)


def _handed_back(reader: Reader, result: ast.expr | None) -> ast.expr | None:
    """The `child` of `fill(child)`, if that returns what it is given; the call behind a name that only holds it."""
    symbol = symbol_of(result) if result else None
    value = assigned_value(symbol) if symbol and len(symbol.uses) == 1 and symbol.scope.outer else None
    if isinstance(value, ast.Call) and reader.sites.targets(value):
        return value
    if isinstance(result, ast.Call):
        values = {value for value, _ in reader.values(result)}
        for given in (*result.args, *(named.value for named in result.keywords)):
            if isinstance(given, ast.Name) and {value for value, _ in reader.values(given)} == values:
                return given
    return result


def uses_of(reader: Reader, name: ast.Name) -> list[ast.Name]:
    """The reads that may see this binding of the name."""
    symbol = symbol_of(name)
    uses = [use for use in (symbol.uses if symbol else ()) if name in (reader.sources(use) or [name])]
    for use in uses:
        if reader.sources(use) != [name]:
            raise Blocked.at(use, "the child's variable may also hold something else", "give it a name of its own")
    return uses


def other_uses(reader: Reader, function: Function, sites: list[Site]) -> list[ast.expr]:
    """Of a factory, beside building the children of these operators."""
    symbol, calls = symbol_of(function), [call for site in sites for call in site.made_by]
    if symbol and not isinstance(symbol.scope.node, ast.ClassDef):
        rebound = [name for call in calls if (name := takes_over_name(call))]
        uses = [use for use in reader.names.references(symbol) if symbol_of(use) not in rebound]
    else:
        uses = [use for use in reader.sites.attributes(function.name) if _may_call(reader, use, function)]
    return [use for use in uses if call_of(use) not in calls]


def _may_call(reader: Reader, use: ast.Attribute, method: Function) -> bool:
    call = call_of(use)
    return call is None or method in (reader.sites.targets(call) or [method])
