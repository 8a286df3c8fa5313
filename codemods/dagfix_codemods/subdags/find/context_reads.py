"""What tasks read of their context, in Python and in Jinja alike."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.airflow.ids import Ids
from dagfix.analysis.airflow.jinja import Node, Template, template_files, templates_in
from dagfix.analysis.airflow.task_code import Reach
from dagfix.analysis.flow.calls import call_given
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.flow.frames import Frames
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.strings import HOLE, format_fields
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import call_of, module_of, parent, string_value

Keys = tuple[str, ...]


class InJinja(NamedTuple):
    template: Template
    node: Node | None
    """None in a template that cannot be parsed."""


Where = ast.AST | InJinja


class Read(NamedTuple):
    path: Keys
    """From the last object on the way: `("dag", "dag_id")` also for `ti.task.dag.dag_id`. `(HOLE,)` is anything."""
    where: Where


OBJECTS = frozenset({"ti", "task", "dag", "dag_run"})
DATES_BY_SCHEDULE = frozenset(
    f"{side}_{date}" for side in ("prev", "next") for date in ("ds", "ds_nodash", "execution_date")
)
LAST_SUCCESS = frozenset(
    f"prev_{date}_success"
    for date in ("data_interval_start", "data_interval_end", "execution_date", "start_date", "end_date")
)
_KEYS = OBJECTS | DATES_BY_SCHEDULE | LAST_SUCCESS | {"params", "run_id", "task_instance", "task_instance_key_str"}
_KEYS |= {"triggering_dataset_events"}
_LEADS_TO = {"task": "task", "dag": "dag", "get_dag": "dag", "dag_run": "dag_run", "get_dagrun": "dag_run"}
_LEADS_TO |= {"params": "params"}
_IN_ENVIRONMENT = {"DAG_ID": ("dag", "dag_id"), "TASK_ID": ("task", "task_id"), "DAG_RUN_ID": ("run_id",)}


def templates_of(project: Project, reach: Reach) -> list[Template]:
    strings = (node for node in reach.nodes if isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp | ast.Call))
    found = (module_of(node).fact(_by_string).get(node) for node in strings if hasattr(node, "scope"))
    return [*filter(None, found), *(project.fact(template_files)[path] for path in reach.templates)]


def _by_string(module: Module) -> dict[ast.AST | Path, Template]:
    return {template.home: template for template in module.fact(templates_in)}


def home_of(where: Where) -> ast.AST | Path:
    return where.template.home if isinstance(where, InJinja) else where


def reads_in(project: Project, reach: Reach) -> list[Read]:
    python = project.fact(_PythonReads)
    found = [read for node in reach.nodes if isinstance(node, ast.expr) for read in python.at(node)]
    for template in templates_of(project, reach):
        found += [Read(node.path, InJinja(template, node)) for node in template.accesses]
        if not template.is_readable:
            words = template.words
            paths = [(key, word) for key in words & _KEYS for word in (words - _KEYS if key in OBJECTS else [HOLE])]
            found += [Read(path, InJinja(template, None)) for path in sorted(paths)]
    return [Read(_shortened(path), where) for path, where in found if path and path[0] in _KEYS | {HOLE}]


def is_own_dag_id(project: Project, node: ast.expr) -> bool:
    """Whether it is the running task's `dag_id`, in any spelling."""
    path = project.fact(_PythonReads).path(node)
    return bool(path) and _shortened(path or ())[1:] == ("dag_id",)


def _shortened(path: Keys) -> Keys:
    path = ("ti" if path[0] == "task_instance" else path[0], *path[1:])
    if path[0] in OBJECTS and path[1:] and path[1] in _LEADS_TO and path[:2] != ("dag", "params"):
        return _shortened((_LEADS_TO[path[1]], *path[2 + (path[2:3] == ("()",)) :]))
    return path


class _PythonReads:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._frames = project.fact(Frames)
        self._open: set[ast.AST] = set()
        self.at = cache(self._at)
        self.path = cache(self._path_once)

    def _at(self, node: ast.expr) -> list[Read]:
        if (text := string_value(node)) is not None:
            return [Read(path, node) for name, path in _IN_ENVIRONMENT.items() if f"AIRFLOW_CTX_{name}" in text]
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load) or (path := self.path(node)) is None:
            return []
        outer = parent(node)
        if isinstance(outer, ast.Attribute) or (outer and self._step(outer)[0] is node):
            return []
        if self._is_made_elsewhere(node):
            return []
        if not path:
            return self._of_whole_context(node)
        is_followed = isinstance(outer, ast.Assign | ast.AnnAssign | ast.If | ast.BoolOp | ast.UnaryOp | ast.Compare)
        if len(_shortened(path)) == 1 and _shortened(path)[0] in (*OBJECTS, "params"):
            call = call_given(node)
            is_foreign = call and self._project.fact(FlowGraph).is_foreign(call.func)
            if is_followed or (call and self._frames.sites.targets(call)) or (self_class(node) and not is_foreign):
                return []
        return [Read(path, node)]

    def _is_made_elsewhere(self, node: ast.expr) -> bool:
        """It only goes on from a name that holds what was read, as in `day = context["ds"]` and then `day.upper()`."""
        while inner := self._step(node)[0]:
            if self_class(inner):
                break
            node = inner
        values = (value for value, _ in self._frames.values(node) if value is not node and isinstance(value, ast.expr))
        paths = (_shortened(path) for path in map(self.path, values) if path)
        return any(len(path) > 1 or path[0] not in (*OBJECTS, "params") for path in paths)

    def _of_whole_context(self, node: ast.expr) -> list[Read]:
        outer = parent(node)
        call = parent(outer) if isinstance(outer, ast.keyword) else outer
        is_unpacked = isinstance(outer, ast.keyword) and not outer.arg
        match call:
            case ast.Call(func=ast.Attribute(value=pattern, attr="format" | "format_map" as how)):
                if is_unpacked or how == "format_map":
                    return self._of_fields(pattern, node)
            case ast.BinOp(left=pattern, op=ast.Mod(), right=right) if right is node:
                texts = self._project.fact(Ids).texts(pattern)
                return [Read((key,), node) for key in sorted(_KEYS) if any(f"%({key})" in text for text in texts)]
            case ast.Call(func=callee) if self._project.fact(FlowGraph).is_foreign(callee):
                is_context = any(map(_is_surely_context, (value for value, _ in self._frames.values(node))))
                return [Read((HOLE,), node)] * is_context
        return []

    def _of_fields(self, pattern: ast.expr, node: ast.expr) -> list[Read]:
        texts = self._project.fact(Ids).texts(pattern)
        fields = [field for text in sorted(texts) for field in format_fields(text)]
        paths = [tuple(field.replace("[", ".").replace("]", "").split(".")) for field in fields]
        is_context = any(map(_is_surely_context, (value for value, _ in self._frames.values(node))))
        return [Read(path, node) for path in (*paths, *[(HOLE,)] * (HOLE in texts and is_context))]

    def _path_once(self, node: ast.AST) -> Keys | None:
        """Empty for what may be the context itself."""
        if node in self._open:
            return None
        self._open.add(node)
        found = max(self._paths(node), key=len, default=None)
        self._open.remove(node)
        return found

    def _paths(self, node: ast.AST) -> Iterator[Keys]:
        inner, key = self._step(node)
        if inner and (start := self.path(inner)) is not None and (start or key in _KEYS):
            if start or not isinstance(node, ast.Attribute):
                yield (*start, key)
            # What an operator stored on itself may be a part of the context.
            if not self_class(inner):
                return
        if isinstance(node, ast.Call) and airflow_name(self._frames.names, node.func) == "get_current_context":
            yield ()
        elif isinstance(node, ast.Name) and (owner := self_class(node)):
            profile = self._project.classes.own_profile(owner)
            yield from [("task",)] if profile and profile.is_operator else []
        elif isinstance(node, ast.Name | ast.Attribute):
            for value, _ in self._frames.values(node):
                if isinstance(value, ast.arg):
                    yield (value.arg,) if value.arg in _KEYS else ()
                elif value is not node and (path := self.path(value)) is not None:
                    yield path

    def _step(self, node: ast.AST) -> tuple[ast.expr | None, str]:
        """What is looked into or called, and the key."""
        match node:
            case ast.Call(func=ast.Attribute(value=owner, attr="get" | "pop"), args=[key, *_]):
                return owner, self._key(key)
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, key, *_]) | ast.Subscript(value=owner, slice=key):
                return owner, self._key(key)
            case ast.Attribute(value=owner, attr=name):
                return owner, name
        return (node.func, "()") if isinstance(node, ast.Call) and call_of(node.func) else (None, "")

    def _key(self, node: ast.expr) -> str:
        first, *others = self._project.fact(Ids).texts(node)
        return HOLE if others else first


def _is_surely_context(value: ast.AST) -> bool:
    if not isinstance(value, ast.arg):
        return isinstance(value, ast.Call)
    function = parent(parent(value) or value)
    is_collector = value is getattr(parent(value), "kwarg", None) and getattr(function, "name", "") != "__init__"
    return value.arg == "context" or is_collector
