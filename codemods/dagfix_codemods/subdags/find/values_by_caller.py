"""What an expression is for one caller. A factory that is called twice builds two different SubDAGs."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice, product

from dagfix.analysis.airflow.api import airflow_name, builds_dag
from dagfix.analysis.airflow.dags import Dags
from dagfix.analysis.flow.calls import defaults, defined_function
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.values import mutations
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import argument, has_unpacking, keyword, last_name, parent, string_value, symbol_of
from dagfix_codemods.subdags.ids.strings import ANY, LIVE, pieces

_MOST_TEXTS = 64
_DEEPEST = 12


@dataclass(frozen=True)
class Frame:
    """One call of a function, and the calls that led to it."""

    function: Function
    call: ast.Call
    outer: "Frame | None"

    def chain(self) -> Iterator["Frame"]:
        yield self
        if self.outer:
            yield from self.outer.chain()


Bound = tuple[ast.AST, Frame | None]


def frame_of(function: ast.AST, frame: Frame | None) -> Frame | None:
    return next((found for found in frame.chain() if found.function is function), None) if frame else None


class Reader:
    """Use `project.fact(Reader)`. Without a frame, a parameter is what any caller gives it."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.names = project.names
        self.mappings = project.fact(Mappings)
        self.dags = project.fact(Dags)
        self.provenance = self.mappings.provenance
        self.sources = cache(self.provenance.sources)
        self.sites = self.provenance.sites
        self.mutations = cache(lambda symbol: list(mutations(self.names, symbol)))
        self._steps = cache(self._sources)

    def values(self, node: ast.AST, frame: Frame | None = None) -> list[Bound]:
        found: list[Bound] = []
        pending = [(node, frame)]
        for current in pending:
            sources = self._steps(*current)
            found += [current] if sources is None else []
            pending += [source for source in sources or () if source not in pending]
        return found or [(node, frame)]

    def passed(self, parameter: ast.arg, frame: Frame | None) -> Bound | None:
        """What the frame's call gives the parameter."""
        symbol = symbol_of(parameter)
        own = frame_of(symbol.scope.node, frame) if symbol else None
        if own is None:
            return None
        if given := self.sites.arguments(own.function, own.call).get(parameter.arg):
            return given, own.outer
        default = None if has_unpacking(own.call) else defaults(own.function).get(parameter.arg)
        return (default, None) if default else None

    def functions(self, call: ast.Call, callee: ast.expr, frame: Frame | None = None) -> list[Function]:
        """The project's functions that a call may run, also one that came as an argument."""
        if function := defined_function(self.names, callee):
            return [function]
        values = self.values(callee, frame) if isinstance(callee, ast.Name) else []
        return self.sites.targets(call) or [value for value, _ in values if isinstance(value, Function)]

    def literals(self, node: ast.AST, frame: Frame | None = None) -> set[object]:
        """Every constant that it may be, with `ANY` for all else."""
        return {value.value if isinstance(value, ast.Constant) else ANY for value, _ in self.values(node, frame)}

    def is_unset(self, node: ast.AST, frame: Frame | None = None) -> bool:
        """Whether it is always None, False or 0."""
        return self.literals(node, frame) <= {None, False}

    def texts(self, node: ast.AST, frame: Frame | None = None, depth: int = _DEEPEST) -> frozenset[str]:
        """Every string that it may be."""
        found = {text for bound in self.values(node, frame) for text in self._texts(*bound, depth - 1)} if depth else {}
        return frozenset(re.sub(r"\*+", ANY, text) for text in found or [ANY])

    def dag_ids(self, dag: ast.expr, frame: Frame | None = None, depth: int = _DEEPEST) -> frozenset[str]:
        """Of a `DAG(...)` call or a `@dag` decorator."""
        given = argument(dag, 0, "dag_id") if isinstance(dag, ast.Call) else None
        decorated = parent(dag)
        if given:
            return self.texts(given, frame, depth)
        return frozenset([decorated.name if isinstance(decorated, Function) else ANY])

    def _sources(self, node: ast.AST, frame: Frame | None) -> list[Bound] | None:
        if isinstance(node, ast.Constant):
            return None
        if isinstance(node, ast.arg) and (given := self.passed(node, frame)):
            return [given]
        if (sources := self.sources(node)) is not None:
            targets = self.sites.targets(node) if isinstance(node, ast.Call) else []
            if isinstance(node, ast.Call) and len(targets) == 1 and not frame_of(targets[0], frame):
                frame = Frame(targets[0], node, frame)
            return [(source, frame) for source in sources]
        values = self.mappings.values(node)
        return None if values == [node] else [(value, frame) for value in values]

    def _texts(self, node: ast.AST, frame: Frame | None, depth: int) -> set[str]:
        if isinstance(node, ast.Constant):
            return {str(node.value)}
        if (parts := pieces(node)) is not None:
            options = [{part} if isinstance(part, str) else self.texts(part, frame, depth) for part in parts]
            found = {"".join(choice) for choice in islice(product(*options), _MOST_TEXTS + 1)}
            blurred = "".join(next(iter(option)) if len(option) == 1 else ANY for option in options)
            return found if len(found) <= _MOST_TEXTS else {blurred}
        match node:
            case ast.FormattedValue(value=value, conversion=114):  # !r
                return {f"'{text}'" for text in self.texts(value, frame, depth)}
            case ast.Call(func=ast.Name(id="str"), args=[value]):
                return set(self.texts(value, frame, depth))
            case ast.Attribute(value=owner, attr="dag_id"):
                return {text for bound in self.values(owner, frame) for text in self._id_of(*bound, depth)}
            case ast.Attribute(value=owner, attr="task_id"):
                return {text for bound in self.values(owner, frame) for text in self._task_id_of(*bound, depth)}
            case ast.Call(func=ast.Attribute(attr="child_id")) | ast.Attribute(attr="group_id"):
                return {LIVE}
        return {ANY}

    def _task_id_of(self, task: ast.AST, frame: Frame | None, depth: int) -> frozenset[str]:
        """Of all tasks, only a SubDagOperator is gone afterwards."""
        given = keyword(task, "task_id") if isinstance(task, ast.Call) and keyword(task, "subdag") else None
        return self.texts(given, frame, depth) if given else frozenset([LIVE])

    def _id_of(self, dag: ast.AST, frame: Frame | None, depth: int) -> frozenset[str]:
        is_dag = isinstance(dag, ast.Call) and builds_dag(self.names, dag.func)
        return self.dag_ids(dag, frame, depth) if is_dag and isinstance(dag, ast.Call) else frozenset([ANY])


_CONTEXT = frozenset({"dag", "dag_run", "task", "ti", "task_instance", "self"})


def is_from_context(reader: Reader, node: ast.AST) -> bool:
    """Whether it is the running task, its DAG or its run, as Airflow hands them to a callable."""
    for value, _ in [(node, None), *reader.values(node)]:
        match value:
            case ast.Subscript(slice=key) | ast.Call(func=ast.Attribute(attr="get"), args=[key, *_]):
                if string_value(key) in _CONTEXT:
                    return True
            case (
                ast.Attribute(value=owner, attr="dag" | "task" | "dag_run")
                | ast.Call(func=ast.Attribute(value=owner, attr="get_dag" | "get_dagrun"))
            ):
                return is_from_context(reader, owner)
            case ast.arg(arg=name) if name in _CONTEXT:
                return True
            case ast.Name() if last_name(value) == "self":
                return True
    return False


def is_group(reader: Reader, node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and airflow_name(reader.names, node.func) == "TaskGroup"
