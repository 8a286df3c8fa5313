"""The code, strings and template files that tasks run, as far as the project holds them."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dagfix.analysis.airflow.api import builds_dag
from dagfix.analysis.airflow.ids import Ids
from dagfix.analysis.airflow.jinja import files_named, template_files
from dagfix.analysis.airflow.task import Place, Task
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.flow.frames import Bound, Frame, Frames, frame_of
from dagfix.analysis.flow.strings import HOLE, Piece, pieces
from dagfix.analysis.flow.values import mutations
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import class_around, keyword, parent, statement_of, string_value, symbol_of

Code = Function | ast.Lambda

_FILE_NAME = re.compile(rf"[\w{HOLE}./-]*[\w{HOLE}]\.\w{{2,8}}")
_CALLED_METHODS = ("execute", "execute_complete", "poke", "pre_execute", "post_execute", "on_kill", "choose_branch")


@dataclass(frozen=True)
class EntryPoint:
    """Code that Airflow calls for a task."""

    role: str
    """The argument or method through which: `python_callable` (also for `@task`), `poke`, `on_failure_callback`."""
    code: Code | None
    """None for a `python_callable` that the project does not hold."""
    written: ast.AST


def entry_points(task: Task) -> list[EntryPoint]:
    frames = task.project.fact(Frames)
    found = [EntryPoint("python_callable", task.function, task.function)] if task.function else []
    given = [(key, value) for key, values in task.settings.values.items() for value in values]
    if isinstance(task.definition, ast.ClassDef):
        members = (member for owner in frames.sites.lineage(task.definition) for member in owner.body)
        methods = (member for member in members if isinstance(member, Function) and member.name in _CALLED_METHODS)
        found += [EntryPoint(method.name, method, method) for method in methods]
        given += given_to_bases(task)
    for key, value in given:
        found += _callables(frames, key, value) if key not in ("dag", "task_group", "task_id") else ()
    return list(dict.fromkeys(found))


def given_to_bases(task: Task) -> list[tuple[str, ast.expr]]:
    """The keywords that the constructors of the project's own class pass on."""
    if not isinstance(task.definition, ast.ClassDef):
        return []
    frames = task.project.fact(Frames)
    calls = (call for calls in frames.sites.base_calls(task.definition) for call in calls)
    return [(part.arg, part.value) for call in calls for part in call.keywords if part.arg]


def _callables(frames: Frames, role: str, written: ast.expr) -> Iterator[EntryPoint]:
    for value in frames.mappings.values(written):
        is_partial = isinstance(value, ast.Call) and frames.names.qualified(value.func) == "functools.partial"
        if isinstance(value, Code):
            yield EntryPoint(role, value, written)
        elif isinstance(value, ast.Call) and is_partial and value.args:
            yield from _callables(frames, role, value.args[0])
        elif isinstance(value, ast.List | ast.Tuple) and is_callback(role):
            yield from (entry for item in value.elts for entry in _callables(frames, role, item))
        elif isinstance(value, ast.expr) and (methods := frames.sites.methods(value, "__call__")):
            yield from (EntryPoint(role, method, written) for method in methods)
        elif role == "python_callable":
            yield EntryPoint(role, None, value if hasattr(value, "parent") else written)


def is_callback(name: str | None) -> bool:
    return (name or "").endswith("_callback")


def _is_run(name: str | None, with_callbacks: bool) -> bool:
    return name not in ("dag", "task_group", "task_id") and (with_callbacks or not is_callback(name))


def parts_of(task: Task, with_callbacks: bool = True) -> Iterator[Bound]:
    """What a task is given, and the project's code that it is."""
    for call in (*task.calls, *([task.decorator] if isinstance(task.decorator, ast.Call) else [])):
        given = [*call.args, *(one.value for one in call.keywords if _is_run(one.arg, with_callbacks))]
        yield from ((node, task.frame) for node in given)
    yield task.definition or task.calls[-1].func, task.frame


class Reach:
    """All that some expressions name, at any depth. Start it from `parts_of` the tasks."""

    def __init__(
        self, project: Project, starts: Iterable[Bound], with_callbacks: bool = True, whole_objects: bool = True
    ) -> None:
        """Without `whole_objects`, `config.get("path")` and `client.ready` lead to that one part, if it is known."""
        self._whole_objects = whole_objects
        self._with_callbacks = with_callbacks
        self._project = project
        self._frames = project.fact(Frames)
        self._has_templates = bool(project.fact(template_files))
        self.nodes: dict[ast.AST, None] = {}
        self.templates: dict[Path, ast.AST] = {}
        """Each with a string that names it."""
        self.symbols: dict[Symbol, None] = {}
        pending = list(dict.fromkeys(starts))
        seen = set(pending)
        for node, frame in pending:
            self.nodes[node] = None
            new = [step for step in dict.fromkeys(self._onward(node, frame)) if step not in seen]
            seen.update(new)
            pending += new

    def holds(self, home: ast.AST | Path) -> bool:
        return home in self.nodes or home in self.templates

    def _is_run(self, name: str | None) -> bool:
        return _is_run(name, self._with_callbacks)

    def _onward(self, node: ast.AST, frame: Frame | None) -> Iterator[Bound]:
        frames = self._frames
        if parts := pieces(node):
            self._find_templates(node, parts[-1], frame)
        if not self._whole_objects and (narrower := self._parts_taken(node)):
            yield from ((part, frame) for part in narrower)
            return
        match node:
            case ast.Call(func=callee) if builds_dag(frames.names, callee) or self._builds_task(node, frame):
                return
            case ast.Call():
                # Its arguments are reached here, so the function needs no frame.
                yield from ((function, None) for function in frames.sites.targets(node) if class_around(function))
            case ast.Dict(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
                yield from ((value, frame) for key, value in pairs if self._is_run(string_value(key)))
                return
            case ast.Subscript(ctx=ast.Load()) if (held := frames.values(node, frame)) != [(node, frame)]:
                yield from (bound for bound in (*held, (node.slice, frame)) if hasattr(bound[0], "parent"))
                return
            case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                yield from self._behind(node, frame)
                if isinstance(node, ast.Name):
                    return
            case ast.Constant() | ast.Expr(value=ast.Constant()):
                return
        yield from ((child, frame) for child in ast.iter_child_nodes(node) if isinstance(child, _PARTS))

    def _parts_taken(self, node: ast.AST) -> list[ast.AST]:
        mappings = self._frames.mappings
        match node:
            case ast.Call(func=ast.Attribute(attr="get"), args=[key, *_]) if not self._frames.sources(node) and (
                values := mappings.values(node)
            ) != [node]:
                return [key, *(value for value in values if hasattr(value, "parent"))]
            case ast.Attribute(value=owner, attr=name, ctx=ast.Load()) if not self._frames.names.origins(node):
                owners = [owner] if self_class(owner) else mappings.values(owner)
                made = (one for one in owners if isinstance(one, ast.Name | ast.Call))
                methods: list[ast.AST] = [method for one in made for method in self._frames.sites.methods(one, name)]
                if self_class(owner) and methods:
                    return methods
                if not methods and self._frames.sources(node):
                    return [part for part, _ in self._behind(node, None) if hasattr(part, "parent")]
        return []

    def _builds_task(self, call: ast.Call, frame: Frame | None) -> bool:
        """What a running task calls may take a `task_id` too."""
        tasks = self._project.fact(Tasks).built_by([call], Place(frame)) if keyword(call, "task_id") else ()
        return any(task.profile or task.function or task.name.endswith(("Operator", "Sensor")) for task in tasks)

    def _behind(self, read: ast.expr, frame: Frame | None) -> Iterator[Bound]:
        frames = self._frames
        symbol = frames.names.definition(read)
        frame = frame if symbol is None or symbol.scope.outer else None
        if symbol and symbol not in self.symbols:
            self.symbols[symbol] = None
            yield from ((statement_of(change), frame) for change in mutations(frames.names, symbol))
        for source in frames.sources(read) or ():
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
            named = self._frames.sites.arguments(own.function, own.call).values()
            given = [*own.call.args, *(one.value for one in own.call.keywords if self._is_run(one.arg))]
            yield from ((value, own.outer) for value in given if value not in named)
        elif passed := self._frames.passed(parameter, frame):
            yield passed
        elif symbol and symbol.scope.node not in self.nodes and not own:
            yield from ((value, None) for value, _ in self._frames.values(parameter) if value is not parameter)

    def _find_templates(self, node: ast.AST, last: Piece, frame: Frame | None) -> None:
        may_be_name = not isinstance(last, str) or re.search(r"\.\w{2,8}$", last)
        for text in self._project.fact(Ids).texts(node, frame) if may_be_name and self._has_templates else ():
            for template in files_named(self._project, text) if _FILE_NAME.fullmatch(text) else ():
                if isinstance(template.home, Path):
                    self.templates.setdefault(template.home, node)


_PARTS = (
    ast.expr
    | ast.stmt
    | ast.keyword
    | ast.arguments
    | ast.comprehension
    | ast.withitem
    | ast.ExceptHandler
    | ast.match_case
)
