"""The code, strings and template files that tasks run, as far as the project holds them."""

import ast
import fnmatch
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dagfix.analysis.airflow.api import builds_dag
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import class_around, keyword, parent, statement_of, string_value, symbol_of
from dagfix.project.source import Source
from dagfix_codemods.subdags.find.tasks import Builders, Place, Task
from dagfix_codemods.subdags.find.values_by_caller import Bound, Frame, Reader, frame_of
from dagfix_codemods.subdags.ids.strings import Piece, pieces

_FILE_NAME = re.compile(r"[\w*./-]*[\w*]\.\w{2,8}")
_INCLUDED = re.compile(r"""\{%-?\s*(?:include|import|from|extends)\s+["']([^"']+)""")


def is_callback(name: str | None) -> bool:
    return (name or "").endswith("_callback")


def _is_run(name: str | None, with_callbacks: bool) -> bool:
    return name not in ("dag", "task_group", "task_id") and (with_callbacks or not is_callback(name))


def parts_of(task: Task, with_callbacks: bool = True) -> Iterator[Bound]:
    """What a task is given, and the project's code that it is."""
    for call in task.calls:
        given = [*call.args, *(one.value for one in call.keywords if _is_run(one.arg, with_callbacks))]
        yield from ((node, task.frame) for node in given)
    yield task.function or task.calls[-1].func, task.frame


class Reach:
    def __init__(self, reader: Reader, starts: Iterable[Bound], with_callbacks: bool = True) -> None:
        self._with_callbacks = with_callbacks
        self._reader = reader
        self.skips_callbacks = False
        self.nodes: dict[ast.AST, None] = {}
        self.templates: dict[Path, ast.AST] = {}
        """Each with a string that names it."""
        self.symbols: dict[Symbol, None] = {}
        pending = list(dict.fromkeys(starts))
        seen = set(pending)
        for node, frame in pending:
            self.nodes[node] = None
            new = [step for step in self._onward(node, frame) if step not in seen]
            seen.update(new)
            pending += new

    def holds(self, home: ast.AST | Path) -> bool:
        return home in self.nodes or home in self.templates

    def _is_run(self, name: str | None) -> bool:
        self.skips_callbacks |= is_callback(name) and not self._with_callbacks
        return _is_run(name, self._with_callbacks)

    def _onward(self, node: ast.AST, frame: Frame | None) -> Iterator[Bound]:
        reader = self._reader
        if parts := pieces(node):
            self._find_templates(node, parts[-1], frame)
        match node:
            case ast.Call(func=callee) if builds_dag(reader.names, callee) or self._builds_task(node, frame):
                return
            case ast.Call():
                # Its arguments are reached here, so the function needs no frame.
                yield from ((function, None) for function in reader.sites.targets(node) if class_around(function))
            case ast.Dict(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
                yield from ((value, frame) for key, value in pairs if self._is_run(string_value(key)))
                return
            case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                yield from self._behind(node, frame)
                if isinstance(node, ast.Name):
                    return
            case ast.Constant() | ast.Expr(value=ast.Constant()):
                return
        yield from ((child, frame) for child in ast.iter_child_nodes(node) if isinstance(child, _PARTS))

    def _builds_task(self, call: ast.Call, frame: Frame | None) -> bool:
        """What a running task calls may take a `task_id` too."""
        tasks = self._reader.project.fact(Builders).tasks([call], Place(frame)) if keyword(call, "task_id") else ()
        return any(task.profile or task.function or task.kind.endswith(("Operator", "Sensor")) for task in tasks)

    def _behind(self, read: ast.expr, frame: Frame | None) -> Iterator[Bound]:
        reader = self._reader
        symbol = reader.names.definition(read)
        frame = frame if symbol is None or symbol.scope.outer else None
        if symbol and symbol not in self.symbols:
            self.symbols[symbol] = None
            yield from ((statement_of(change), frame) for change in reader.mutations(symbol))
        for source in reader.sources(read) or ():
            if isinstance(source, ast.arg):
                yield from self._passed(source, frame)
            elif isinstance(source, Function | ast.ClassDef) or not isinstance(getattr(source, "ctx", None), ast.Store):
                yield source, frame
            else:
                holder = parent(source)
                while isinstance(holder, ast.Tuple):
                    holder = parent(holder)
                values = (getattr(holder, name, None) for name in ("value", "iter", "context_expr"))
                yield from ((value, frame) for value in values if value)

    def _passed(self, parameter: ast.arg, frame: Frame | None) -> Iterator[Bound]:
        symbol = symbol_of(parameter)
        own = frame_of(symbol.scope.node, frame) if symbol else None
        if own and parameter in (own.function.args.kwarg, own.function.args.vararg):
            named = self._reader.sites.arguments(own.function, own.call).values()
            given = [*own.call.args, *(one.value for one in own.call.keywords if self._is_run(one.arg))]
            yield from ((value, own.outer) for value in given if value not in named)
        elif passed := self._reader.passed(parameter, frame):
            yield passed
        elif symbol and symbol.scope.node not in self.nodes and not own:
            yield from ((value, None) for value, _ in self._reader.values(parameter) if value is not parameter)

    def _find_templates(self, node: ast.AST, last: Piece, frame: Frame | None) -> None:
        is_name = not isinstance(last, str) or re.search(r"\.\w{2,8}$", last)
        files = self._reader.project.fact(_template_files) if is_name else {}
        names = [text for text in self._reader.texts(node, frame) if _FILE_NAME.fullmatch(text)] if files else []
        for name in names:
            for found in fnmatch.filter(files, "*/" + name.lstrip("./")):
                if files[found].path not in self.templates:
                    self.templates[files[found].path] = node
                    names += _INCLUDED.findall(files[found].text)


def _template_files(project: Project) -> dict[str, Source]:
    return {path.as_posix(): source for path, source in project.sources.items() if path.suffix not in (".py", "")}


_PARTS = ast.expr | ast.stmt | ast.keyword | ast.comprehension | ast.withitem | ast.ExceptHandler | ast.match_case


def shared_part(reader: Reader, reach: Reach, own: Iterable[ast.AST]) -> Reach:
    """What other code can run too. `own` holds the code that only the child's tasks are built by."""
    inside = {node for outer in own for node in ast.walk(outer)} | reach.nodes.keys()
    symbols = (symbol for symbol in reach.symbols if symbol.scope.outer is None)
    starts = [use for symbol in symbols for use in reader.names.references(symbol) if use not in inside]
    for path in reach.templates:
        modules = (module for module in reader.project.loaded_modules if path.name in module.text)
        strings = (node for module in modules for node in module.nodes(ast.Constant) if node not in inside)
        starts += [node for node in strings if (string_value(node) or "").endswith(path.name)]
    return Reach(reader, [(start, None) for start in starts])
