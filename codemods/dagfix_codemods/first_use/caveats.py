"""What a person should weigh before a value is made on first use."""

import ast
import re
from collections.abc import Iterator, Sequence

from dagfix.analysis.flow.constants import Constant, survey_of
from dagfix.analysis.flow.values import assignment_of, is_mutating_method
from dagfix.analysis.libraries import known_calls
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    call_of,
    function_around,
    last_name,
    module_of,
    scope_of,
    string_value,
    symbol_of,
)
from dagfix.rewrite.engine.wording import excerpt

_CONCURRENCY = re.compile(r"\b(ThreadPool\w*|ProcessPoolExecutor|Thread\(|Pool\(|Parallel\()")
_WRITERS = re.compile(r"to_\w+|write\w*|dump|save\w*|remove|unlink|rename|replace|move|copy\w*|download\w*|open")


def caveat_of(project: Project, constant: Constant, references: Sequence[ast.expr], is_moved: bool) -> str | None:
    """A value that is moved to the top of its task is made before all that the task does."""
    survey, name = survey_of(project, constant), constant.symbol.name
    if survey.doubt:
        return f"`{excerpt(survey.doubt)}` would run only in the tasks that use {name}; it may have other effects"
    is_slow = bool(survey.work or survey.reads) and not is_moved
    for function in filter(None, map(function_around, references)) if is_slow else ():
        if isinstance(function, ast.AsyncFunctionDef):
            return f"{name} would first be made inside the coroutine {function.name}(), and block its event loop"
        if survey.work and _CONCURRENCY.search(module_of(function).text) and _may_be_threaded(project, function):
            return f"{name} may first be made by several threads at once, in {function.name}()"
    modules = list(dict.fromkeys(module_of(node) for node in (constant.statement, *references)))
    reads_environment = survey.work or any(found.id in ("os", "environ", "getenv") for found in survey.names)
    for change in (change for module in modules for change in module.fact(_process_changes)):
        if reads_environment and not _stays_in_order(change, constant, is_moved):
            return f"{name} may now be made after `{excerpt(change)}`, not before it"
    for call in (call for call, kind in survey.work if kind in (known_calls.FILE, known_calls.TABLE)):
        for write in _writes_to_same_file(call, modules):
            if not _stays_in_order(write, constant, is_moved):
                return f"{name} may now be read after `{excerpt(write)}`, not before it"
    return None


def _may_be_threaded(project: Project, function: Function) -> bool:
    return not project.phases.is_task_entry(function) and function.name != "execute"


def _stays_in_order(change: ast.expr, constant: Constant, is_moved: bool) -> bool:
    if scope_of(change).outer:
        return is_moved
    return module_of(change) is constant.symbol.module and change.lineno < constant.statement.lineno


def _process_changes(module: Module) -> list[ast.expr]:
    """Of the environment or the working directory."""
    stores = [node for node in module.nodes(ast.Subscript) if not isinstance(node.ctx, ast.Load)]
    calls = [call for call in module.nodes(ast.Call) if last_name(call.func) in ("chdir", "putenv", "load_dotenv")]
    calls += [
        call
        for call in module.nodes(ast.Call)
        if is_mutating_method(call.func) and last_name(getattr(call.func, "value", call)) == "environ"
    ]
    return [*(node for node in stores if last_name(node.value) == "environ"), *calls]


def _writes_to_same_file(read: ast.Call, modules: Sequence[Module]) -> Iterator[ast.Call]:
    path = _path_words(read)
    calls = (call for module in modules for call in module.nodes(ast.Call) if call is not read)
    writes = (call for call in calls if _WRITERS.fullmatch(last_name(call.func)))
    return (call for call in writes if path & _path_words(call) and not _only_reads(call))


def _path_words(call: ast.Call) -> set[str]:
    """The constants and file names in a call's first argument, or in the object that it is called on."""
    nodes = [node for part in (*call.args[:1], call.func) for node in ast.walk(part)]
    symbols = filter(None, map(symbol_of, nodes))
    own = {symbol.name for symbol in symbols if not symbol.scope.outer and assignment_of(symbol)}
    capitals = {node.id for node in nodes if isinstance(node, ast.Name) and node.id.isupper() and not call_of(node)}
    return own | capitals | {text for node in nodes if "." in (text := string_value(node) or "")}


def _only_reads(call: ast.Call) -> bool:
    modes = [string_value(node) or "" for node in (*call.args, *(given.value for given in call.keywords))]
    return last_name(call.func) == "open" and not any(re.fullmatch(r"[rbt]*[wax+][rbt+]*", mode) for mode in modes)
