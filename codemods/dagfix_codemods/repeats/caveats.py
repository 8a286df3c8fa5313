"""What a person should weigh before all the callers in a parse share one result."""

import ast
from collections.abc import Iterator

from dagfix.analysis.airflow.api import decorator_name
from dagfix.analysis.airflow.library_loads import LibraryLoads
from dagfix.analysis.airflow.outside_tasks import OutsideTasks
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.calls import call_given
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.holders import Use
from dagfix.analysis.flow.staleness import Staleness
from dagfix.analysis.libraries.known_calls import Does
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function, Scope
from dagfix.analysis.python.tree import is_inside, last_name, module_of, string_value
from dagfix.rewrite.engine.wording import excerpt, quoted
from dagfix_codemods.repeats.candidates import Repeated


def caveat_of(project: Project, repeated: Repeated) -> str | None:
    return next(_caveats(project, repeated), None)


def _caveats(project: Project, repeated: Repeated) -> Iterator[str]:
    survey, first = repeated.survey, repeated.places[0]
    if survey.doubt:
        yield f"`{excerpt(survey.doubt)}` would run once in a parse; it may have other effects"
    if module_of(first) in project.fact(LibraryLoads).run_at_start:
        yield "a plugin loads this module, so a process of Airflow's may keep the result until it is restarted"
    if conflict := project.fact(Staleness).between_runs(survey, repeated.results):
        yield f"{quoted(project, conflict.change or first)} may change what `{excerpt(conflict.read)}` gives"
    if place := _changer(project, repeated):
        yield f"the result would be shared, and {quoted(project, place)} may change it"
    sources = _named_sources(project, repeated)
    tests = [module for module in project.modules.values() if project.layout.is_test(module.path)]
    for name in sources:
        if sum(module.text.count(name) for module in tests) > 1:
            yield "the project's tests may give it several values, and would get the first one each time"
    if isinstance(first, Function):
        yield from _in_tasks(project, repeated)


def _changer(project: Project, repeated: Repeated) -> ast.AST | None:
    """Airflow copies what it keeps. Any other library that the parse gives the result to may change it."""
    survey, graph = repeated.survey, project.fact(FlowGraph)
    if [(read.call, read.kind, read.as_json) for read in survey.reads] == [(repeated.results[0], "Variable", None)]:
        return None
    for end in graph.uses_of_parts(*repeated.results):
        if project.layout.is_test(module_of(end.node).path):
            continue
        is_handed_over = end.use is Use.ARGUMENT and end.call and not end.beyond and project.phases.parsing(end.node)
        if is_handed_over and end.call and not project.fact(Tasks).at(end.call) and graph.is_foreign(end.call.func):
            return end.call
        if end.use in (Use.CHANGED, Use.ESCAPED):
            return graph.place_of(end)
    return None


def _named_sources(project: Project, repeated: Repeated) -> set[str]:
    """Keys of Variables and of the environment, and the names of files."""
    survey = repeated.survey
    texts = (string_value(node) for effect in survey.all(Does.READS_ENVIRONMENT) for node in ast.walk(effect.node))
    files = project.fact(Staleness).file_names(survey)
    return {
        *(read.key for read in survey.reads if read.key),
        *(text for text in texts if text and text.isupper()),
        *files,
    }


def _in_tasks(project: Project, repeated: Repeated) -> Iterator[str]:
    """A task reads the file afresh, and then keeps it."""
    names = project.fact(Staleness).file_names(repeated.survey)
    if not names:
        yield "a task would read the file only once, and nothing shows which file that is"
    for module in project.loaded_modules:
        for text in module.nodes(ast.Constant) if any(name in module.text for name in names) else ():
            is_own = any(is_inside(text, code) for code in (*repeated.places, *repeated.survey.code))
            value = string_value(text) or ""
            if not is_own and " " in value and any(name in value for name in names):
                yield f"a task would read the file only once, and a command in {project.file(text)} may write it"
    for call in repeated.results:
        if handover := project.fact(OutsideTasks).handover(call):
            yield f"the cached function may run {handover.runs}, through {quoted(project, handover.node)}"
        callers = (node.node for node in project.calls.leading_to(call) if isinstance(node, Scope) and node.outer)
        if waiting := next((one for one in callers if isinstance(one, Function) and _may_wait(project, one)), None):
            yield f"{waiting.name}() may wait for the file to change, and would read it only once"


def _may_wait(project: Project, function: Function) -> bool:
    if function.name == "poke" or any(
        isinstance(node, ast.While) or last_name(node) == "sleep" for node in ast.walk(function)
    ):
        return True
    takers = filter(None, map(call_given, project.calls.fate(function).handed_at))
    tasks = filter(None, map(project.fact(Tasks).at, takers))
    is_poked = any(task.profile is None or task.profile.is_sensor for task in tasks)
    return is_poked or any(decorator_name(project.names, found) == "task.sensor" for found in function.decorator_list)
