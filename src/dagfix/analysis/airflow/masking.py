"""Whether a secret would show in a log if it were read later.

Reading a secret makes Airflow mask it in that process. Each task parses its file again, so a read during the parse
masks it in every task. Read later, it shows in clear in a task that gets it from another, by an XCom or a file.
"""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache, cached_property

from dagfix.analysis.airflow.ids import ANY_TEXT, Ids
from dagfix.analysis.airflow.jinja import template_files, templates_in
from dagfix.analysis.airflow.lookups import Read, possible_reads, read_of, written_key
from dagfix.analysis.airflow.task import Form, Task
from dagfix.analysis.airflow.task_code import entry_points
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.flow.frames import Frame
from dagfix.analysis.flow.graph import FlowGraph, derived, same_value
from dagfix.analysis.flow.holders import End, Holder, Use
from dagfix.analysis.flow.strings import HOLE, known_text, may_equal
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    argument,
    call_of,
    function_around,
    is_inside,
    keyword,
    last_name,
    module_of,
    parent,
    scope_of,
)

# Airflow's DEFAULT_SENSITIVE_FIELDS, of any version. A key is sensitive if it holds one of them.
_SENSITIVE = (
    *("access_key", "api_key", "apikey", "auth_header", "authorization", "bearer", "connection_string", "dsn"),
    *("keyfile_dict", "passphrase", "passwd", "password", "private_key", "proxies", "proxy", "secret"),
    *("service_account", "service_key", "token", "webhook_url"),
)
_NOT_MASKED = ("host", "login", "port", "schema", "conn_id", "conn_type", "description")
_FETCHED = ("text", "content", "status_code", "ok", "stdout", "returncode")
_SPELLS_OUT = re.compile(r"ur[li]|string|dump|dict|render")
_WRITES = re.compile(r"write\w*|dump|save\w*|to_(csv|json|parquet|pickle|sql)|load_(string|bytes)|put_object|upload\w*")
_REDIRECTION = re.compile(r"(?<![-=<>2])>>?(?![&=>]|\s*/dev/)|\btee\b")


class _Holds(Enum):
    SECRET = auto()
    CONNECTION = auto()
    JSON = auto()
    """A whole document, whose sensitive keys are masked at any depth."""
    PART = auto()
    """Of one, under a plain key. It counts once the code takes a sensitive key from it."""
    OBJECT = auto()
    """What a library makes of the secret, such as a client. What its methods fetch is not the secret."""


_State = tuple[Holder, _Holds]


def masking_lost(project: Project, reads: Iterable[Read], within: ast.AST | None = None) -> str | None:
    """A caveat for making the reads later. Of a read in a helper, only the calls `within` some code count."""
    for read in reads:
        if place := project.fact(_Masking).handover(read, within):
            return (
                f"{read.label} would be masked only in the tasks that read it, and may reach another task's log"
                f" by way of {project.place(place)}"
            )
    return None


class _Masking:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._graph = project.fact(FlowGraph)
        self._tasks_of = cache(self._find_tasks)
        self._pulled_in = cache(self._find_pulls)
        self._first_handover = cache(self._follow)
        added = project.workspace.airflow_config.all("core", "sensitive_var_conn_names")
        names = (name.strip() for option in added for name in (option.value or "").lower().split(","))
        self._sensitive = (*_SENSITIVE, *filter(None, names))

    def handover(self, read: Read, within: ast.AST | None) -> ast.AST | None:
        files = self._project.phases.parsing(within or read.call)
        starts = list(self._starts(read, within))
        if not starts or not self._tasks_of(files):
            return None
        # The read during the parse also masks what a task reads for itself under the same key.
        same = (other for other in self._reads_in_tasks if (other.kind, other.key) == (read.kind, read.key or ""))
        starts += [start for other in same if self._is_run_by(other.call, files) for start in self._starts(other, None)]
        return self._first_handover(tuple(dict.fromkeys(starts)), files)

    def _follow(self, starts: tuple[_State, ...], files: int) -> ast.AST | None:
        pending, seen = list(starts), set(starts)
        for holder, holds in pending:
            for step in self._graph.steps(holder):
                if isinstance(step, End) and holds is not _Holds.PART and self._hands_over(step, files):
                    return step.node
                onward = self._onward(step, holds) if isinstance(step, End) else [(step, holds)]
                pending += [state for state in dict.fromkeys(onward) if state not in seen and not seen.add(state)]  # type: ignore[func-returns-value]
        return None

    def _starts(self, read: Read, within: ast.AST | None) -> Iterator[_State]:
        function = function_around(read.call)
        calls = self._graph.sites.calls(function) if function and read.key is None else None
        chosen = [call for call in calls or () if within and is_inside(call, within)] or calls
        frames = [Frame(function, call, None) for call in chosen] if function and chosen else [None]
        for frame in frames:
            keys = self._project.fact(Ids).texts(read.key_node, frame) if read.key_node else ANY_TEXT
            start = Holder(read.call, (), ((frame.function, frame.call),) if frame else ())
            if read.kind == "Connection":
                yield start, _Holds.CONNECTION
            elif any(map(self._is_sensitive, keys)):
                yield start, _Holds.SECRET
            elif read.as_json and any(map(self._may_hold_secrets, keys)):
                yield start, _Holds.JSON

    def _is_sensitive(self, key: str) -> bool:
        """A part that is not known, such as a stage's name, is taken to be plain. The whole key may be anything."""
        return key == HOLE or any(word in key.lower() for word in self._sensitive)

    def _may_hold_secrets(self, key: str) -> bool:
        keys: list[str] = []
        try:
            value = (self._project.workspace.variables or {})[key]
            json.loads(value, object_hook=lambda mapping: keys.extend(mapping))
        except (KeyError, ValueError):
            return True
        return any(map(self._is_sensitive, keys))

    def _onward(self, end: End, holds: _Holds) -> list[_State]:
        if end.call and end.use is Use.ARGUMENT and (task := self._project.fact(Tasks).at(end.call)):
            return [(holder, holds) for holder in (*end.beyond, *_parameters_given(task, end))]
        results = [holder for holder in derived(end) if holder not in end.beyond]
        kind = self._result(end, holds) if not end.path else None if holds is _Holds.PART else holds
        if end.use is Use.MEMBER and end.name == "get" and (call := call_of(end.results[0])) and kind is _Holds.PART:
            results = [Holder(call, (), end.holder.calls)]
        return [*((holder, holds) for holder in end.beyond), *((holder, kind) for holder in results if kind)]

    def _result(self, end: End, holds: _Holds) -> _Holds | None:
        """What the result of a use holds."""
        name, outer = end.name or "", parent(end.node)
        if holds in (_Holds.JSON, _Holds.PART) and (key := self._key_taken(end)) is not None:
            return _Holds.SECRET if key != HOLE and self._is_sensitive(key) else holds if key == HOLE else _Holds.PART
        if holds is _Holds.PART:
            return holds if end.use in (Use.OPENED, Use.CALLED) or name in ("items", "values") else None
        if end.use is Use.MEMBER and holds is _Holds.CONNECTION:
            return None if name in _NOT_MASKED else _Holds.JSON if name == "extra_dejson" else _Holds.SECRET
        if end.use is Use.MEMBER and holds is _Holds.OBJECT:
            is_fetch = outer and call_of(outer) and not hasattr(str, name) and not _SPELLS_OUT.search(name)
            return None if is_fetch or name in _FETCHED else holds
        if end.use is Use.ARGUMENT and end.call and not self._carries_text(end.call):
            return _Holds.OBJECT
        return holds

    def _carries_text(self, call: ast.Call) -> bool:
        dotted = self._project.names.qualified(call.func)
        if dotted is None:
            return hasattr(str, last_name(call.func))
        is_standard = self._graph.is_well_known(call.func) and not dotted.startswith("airflow.")
        return is_standard and not dotted.startswith(("subprocess.", "urllib.request.", "http.", "ftplib.", "smtplib."))

    def _key_taken(self, end: End) -> str | None:
        outer = parent(end.node)
        call = call_of(outer) if outer and end.use is Use.MEMBER and end.name == "get" else None
        key = outer.slice if isinstance(outer, ast.Subscript) and end.use is Use.OPENED else call and argument(call, 0)
        return known_text(self._project.names, key) if key else None

    def _hands_over(self, end: End, files: int) -> bool:
        """To a task that may not have read the secret itself."""
        tasks, call = self._tasks_of(files), end.call
        if end.use is Use.RETURNED:
            code = scope_of(end.node).unit.node
            return any(self._result_is_taken(task, files) for task in tasks if code in _results_from(task))
        if end.use is not Use.ARGUMENT or call is None:
            return False
        if task := self._project.fact(Tasks).at(call):
            return self._operator_hands_over(task, end, files)
        if not self._is_run_by(call, files) or end.beyond:
            return False
        name = last_name(call.func)
        if name == "xcom_push":
            return bool(self._pulled_in(files))
        is_written = _WRITES.fullmatch(name) or (name == "print" and keyword(call, "file"))
        return len(tasks) > 1 and bool(is_written or written_key(self._project.names, call))

    def _operator_hands_over(self, task: Task, end: End, files: int) -> bool:
        """What a library's operator does with its arguments is not followed."""
        if task.function or any(entry.code for entry in entry_points(task) if entry.role in _MAKE_THE_RESULT):
            return False
        if task.is_a("TriggerDagRunOperator"):
            return end.name == "conf"
        commands = task.arguments.values.get("bash_command", ())
        texts = (text for command in commands for text in self._project.fact(Ids).texts(command))
        writes_file = len(self._tasks_of(files)) > 1 and any(map(_REDIRECTION.search, texts))
        return writes_file or self._result_is_taken(task, files)

    def _result_is_taken(self, task: Task, files: int) -> bool:
        pulled = self._pulled_in(files)
        if any(may_equal(own, named.rpartition(".")[2]) for own in task.ids for named in pulled):
            return True
        for end in self._graph.trail(task.call, onward=same_value).ends:
            is_given = end.use is Use.ARGUMENT and end.call and self._project.fact(Tasks).at(end.call)
            is_output = end.use is Use.MEMBER and end.name in ("output", "map", "zip", "concat")
            is_called = end.use is Use.MEMBER and end.name == "expand"
            if is_given or is_output or is_called or (task.form is Form.DECORATED and end.use is Use.OPENED):
                return True
            if end.use is Use.ARGUMENT and end.call and last_name(end.call.func) == "XComArg":
                return True
        return False

    def _is_run_by(self, node: ast.AST, files: int) -> bool:
        loading = self._project.phases.running(module_of(node).scope)
        return self._project.phases.may_run_in_task(node) and (not loading or bool(loading & files))

    def _find_tasks(self, files: int) -> list[Task]:
        phases, tasks = self._project.phases, self._project.fact(Tasks)
        modules = self._project.modules_run_by(files)
        return [task for module in modules for task in tasks.in_module(module) if phases.parsing(task.call) & files]

    def _find_pulls(self, files: int) -> frozenset[str]:
        """The ids that an `xcom_pull` names, in the code of these files or in any template file."""
        project, found = self._project, set[str]()
        running = (module for module in project.modules.values() if "xcom_pull" in module.text)
        modules = [module for module in running if project.phases.running(module.scope) & files]
        for call in (call for module in modules for call in module.fact(_pulls)):
            given = argument(call, int(last_name(getattr(call.func, "value", call)) == "self"), "task_ids")
            items = given.elts if isinstance(given, ast.List | ast.Tuple) else [given]
            found.update(text for item in items for text in (project.fact(Ids).texts(item) if item else ANY_TEXT))
        templates = [template for module in modules for template in module.fact(templates_in)]
        for template in (*templates, *project.fact(template_files).values()):
            if "xcom_pull" in template.text:
                named = [call.argument(0, "task_ids") for call in template.calls("xcom_pull")] or [None]
                found.update(text for one in named for text in ([item.text for item in one.items] if one else ANY_TEXT))
        return frozenset(found)

    @cached_property
    def _reads_in_tasks(self) -> list[Read]:
        project = self._project
        calls = (call for module in project.modules.values() for call in module.fact(possible_reads))
        return [read for call in calls if not project.phases.parsing(call) and (read := read_of(project.names, call))]


_MAKE_THE_RESULT = ("python_callable", "execute", "execute_complete", "poke")


def _results_from(task: Task) -> list[ast.AST]:
    return [entry.code for entry in entry_points(task) if entry.code and entry.role in _MAKE_THE_RESULT]


def _parameters_given(task: Task, end: End) -> Iterator[Holder]:
    """Where an argument of a task arrives in its callable."""
    is_keyed = not task.function and end.name == "op_kwargs" and end.path
    name, path = (end.path[0], end.path[1:]) if is_keyed else (end.name, end.path)
    for code in _results_from(task) if not (task.function and end.beyond) else ():
        if isinstance(code, Function | ast.Lambda) and getattr(code, "name", "") not in _MAKE_THE_RESULT:
            every = [node for node in ast.iter_child_nodes(code.args) if isinstance(node, ast.arg)]
            if named := [one for one in parameters(code) if one.arg == name and not task.is_mapped]:  # type: ignore[arg-type]
                yield Holder(named[0], path)
            elif isinstance(name, str) and code.args.kwarg and name != "op_args" and not task.is_mapped:
                yield Holder(code.args.kwarg, (name, *path))
            else:
                yield from map(Holder, every)


def _pulls(module: Module) -> list[ast.Call]:
    return [call for call in module.nodes(ast.Call) if last_name(call.func) == "xcom_pull"]
