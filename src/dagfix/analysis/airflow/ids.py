"""Every text that an id, or any other string, may be for one caller. `HOLE` stands for a part that is not known."""

import ast
import re
from functools import cache
from itertools import islice, product

from dagfix.analysis.airflow.api import airflow_name, builds_dag, decorator_name
from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.flow.frames import Bound, Frame, Frames
from dagfix.analysis.flow.strings import HOLE, pieces
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import argument, keyword, parent

ANY_TEXT = frozenset([HOLE])

_MOST_TEXTS = 64
_DEEPEST = 12


class Ids:
    """Use `project.fact(Ids)`."""

    def __init__(self, project: Project) -> None:
        self._names = project.names
        self._frames = project.fact(Frames)
        self._known = cache(self._texts_of_value)

    def texts(self, node: ast.AST, frame: Frame | None = None, depth: int = _DEEPEST) -> frozenset[str]:
        values = self._frames.values(node, frame) if depth else []
        found = {text for value, outer in values for text in self._known(value, outer, depth - 1)}
        return frozenset(re.sub(f"{HOLE}+", HOLE, text) for text in found) or ANY_TEXT

    def of_dag(self, dag: ast.expr, frame: Frame | None = None, depth: int = _DEEPEST) -> frozenset[str]:
        """Of a `DAG(...)` call or a `@dag` decorator."""
        if given := argument(dag, 0, "dag_id") if isinstance(dag, ast.Call) else None:
            return self.texts(given, frame, depth)
        return frozenset([decorated.name]) if isinstance(decorated := parent(dag), Function) else ANY_TEXT

    def of_task(self, task: ast.AST, frame: Frame | None, depth: int) -> frozenset[str]:
        """What its `task_id` attribute holds, which starts with the prefixes of any groups."""
        given = keyword(task, "task_id") if isinstance(task, ast.Call) else None
        return frozenset(HOLE + text for text in self.texts(given, frame, depth)) if given else ANY_TEXT

    def prefixes(self, group: Bound) -> frozenset[str]:
        """What a `TaskGroup(...)` or a call of a `@task_group` puts before the ids in it, less the dot."""
        call, frame = group
        if not isinstance(call, ast.Call):
            return ANY_TEXT
        default, made = ANY_TEXT, call
        if airflow_name(self._names, call.func) != "TaskGroup":
            function = defined_function(self._names, call.func)
            decorators = function.decorator_list if function else ()
            decorator = next((one for one in decorators if decorator_name(self._names, one) == "task_group"), None)
            if function is None or decorator is None:
                return ANY_TEXT
            default = frozenset([function.name])
            if not isinstance(decorator, ast.Call):
                return default
            made = decorator
        label, has_prefix = argument(made, 0, "group_id"), argument(made, 1, "prefix_group_id")
        if has_prefix and self._frames.literals(has_prefix, frame) != {True}:
            return frozenset([""])
        return self.texts(label, frame) if label else default

    def _texts_of_value(self, node: ast.AST, frame: Frame | None, depth: int) -> frozenset[str]:
        if isinstance(node, ast.Constant):
            return frozenset([str(node.value)])
        if (parts := pieces(node)) is not None:
            options = [{part} if isinstance(part, str) else self.texts(part, frame, depth) for part in parts]
            found = frozenset("".join(choice) for choice in islice(product(*options), _MOST_TEXTS + 1))
            blurred = "".join(next(iter(option)) if len(option) == 1 else HOLE for option in options)
            return found if len(found) <= _MOST_TEXTS else frozenset([blurred])
        match node:
            case ast.FormattedValue(value=value, conversion=conversion) if conversion == ord("r"):
                return frozenset(f"'{text}'" for text in self.texts(value, frame, depth))
            case ast.Call(func=ast.Name(id="str"), args=[value]):
                return self.texts(value, frame, depth)
            case ast.Attribute(value=owner, attr="dag_id" | "task_id" as name):
                read = self._of_dag_value if name == "dag_id" else self.of_task
                return frozenset(text for bound in self._frames.values(owner, frame) for text in read(*bound, depth))
        return ANY_TEXT

    def _of_dag_value(self, dag: ast.AST, frame: Frame | None, depth: int) -> frozenset[str]:
        is_dag = isinstance(dag, ast.Call) and builds_dag(self._names, dag.func)
        return self.of_dag(dag, frame, depth) if is_dag and isinstance(dag, ast.Call) else ANY_TEXT
