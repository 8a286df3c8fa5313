"""Every text that an id, or any other string, may be for one caller. `HOLE` stands for a part that is not known."""

import ast
import re
from collections.abc import Collection
from functools import cache
from itertools import islice, product

from dagfix.analysis.airflow.api import airflow_name, builds_dag, decorator_name
from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.flow.frames import Bound, Frame, Frames
from dagfix.analysis.flow.strings import HOLE, Piece, pieces
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import ancestors, argument, keyword, parent, symbol_of

ANY_TEXT = frozenset([HOLE])
Texts = Collection[str]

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
            options: list[Texts] = [
                {part} if isinstance(part, str) else self.texts(part, frame, depth) for part in parts
            ]
            choices = (choice for row in self._rows(parts, options, frame, depth) for choice in product(*row))
            found = frozenset("".join(choice) for choice in islice(choices, _MOST_TEXTS + 1))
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

    def _rows(self, parts: list[Piece], options: list[Texts], frame: Frame | None, depth: int) -> list[list[Texts]]:
        """The parts that one loop takes from a table go together row by row, and not each with each."""
        by_loop: dict[ast.AST, dict[int, ast.AST]] = {}
        for position, part in enumerate(parts):
            if not isinstance(part, str) and len(options[position]) > 1 and (loop := self._loop_of(part, frame)):
                by_loop.setdefault(loop, {})[position] = part
        together = max(by_loop.values(), key=len, default={})
        columns = {position: self._column(part, frame, depth) for position, part in together.items()}
        if len(columns) < 2 or len({frozenset(column) for column in columns.values()}) > 1:
            return [options]
        return [
            [columns[position][row] if position in columns else texts for position, texts in enumerate(options)]
            for row in next(iter(columns.values()))
        ]

    def _loop_of(self, part: ast.AST, frame: Frame | None) -> ast.AST | None:
        while isinstance(part, ast.Subscript):
            part = part.value
        symbol = symbol_of(part) if isinstance(part, ast.Name) else None
        if symbol is None or len(symbol.bindings) != 1:
            return None
        binding = symbol.bindings[0]
        if isinstance(binding, ast.arg):
            given = self._frames.passed(binding, frame)
            return self._loop_of(*given) if given and given[1] is not frame else None
        holder = next((outer for outer in ancestors(binding) if not isinstance(outer, ast.Tuple)), None)
        return holder if isinstance(holder, ast.For | ast.comprehension) else None

    def _column(self, part: ast.AST, frame: Frame | None, depth: int) -> dict[ast.AST | None, frozenset[str]]:
        """Its texts, by the tuple, list or dict in which each is written."""
        column: dict[ast.AST | None, frozenset[str]] = {}
        values = self._frames.values(part, frame)
        is_one_table = _is_the_table(values)
        for value, outer in values:
            row = parent(value)
            if isinstance(row, ast.Dict) and is_one_table:
                row = next(held for key, held in zip(row.keys, row.values, strict=True) if value in (key, held))
            column[row] = column.get(row, frozenset()) | self.texts(value, outer, depth)
        return column

    def _of_dag_value(self, dag: ast.AST, frame: Frame | None, depth: int) -> frozenset[str]:
        is_dag = isinstance(dag, ast.Call) and builds_dag(self._names, dag.func)
        return self.of_dag(dag, frame, depth) if is_dag and isinstance(dag, ast.Call) else ANY_TEXT


def _is_the_table(values: list[Bound]) -> bool:
    """All are written in one dict, so its entries are the rows."""
    return len({parent(value) for value, _ in values}) == 1
