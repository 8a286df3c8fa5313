"""What a person should weigh before all the callers in a parse share one result."""

import ast
from collections.abc import Iterator

from dagfix.analysis.airflow.library_loads import LibraryLoads
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.holders import Use
from dagfix.analysis.flow.staleness import Staleness
from dagfix.analysis.libraries.known_calls import Does
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import module_of, string_value, symbol_of
from dagfix.rewrite.engine.wording import excerpt, quoted
from dagfix_codemods.repeats.candidates import Repeated


def caveat_of(project: Project, repeated: Repeated) -> str | None:
    return next(_caveats(project, repeated), None)


def _caveats(project: Project, repeated: Repeated) -> Iterator[str]:
    survey, first = repeated.survey, repeated.places[0]
    if survey.doubt:
        yield f"`{excerpt(survey.doubt)}` would run once in a parse; it may have other effects"
    if conflict := project.fact(Staleness).between_runs(survey, repeated.results):
        yield f"{quoted(project, conflict.change or first)} may change what `{excerpt(conflict.read)}` gives"
    if place := _changer(project, repeated):
        yield f"the result would be shared, and {quoted(project, place)} may change it"
    if isinstance(first, Function):
        return  # it keeps nothing beyond the parse
    if module_of(first) in project.fact(LibraryLoads).run_at_start:
        yield "a plugin loads this module, so a process of Airflow's may keep the result until it is restarted"
    tests = [module for module in project.modules.values() if project.layout.is_test(module.path)]
    if any(sum(module.text.count(name) for module in tests) > 1 for name in _named_sources(project, repeated)):
        yield "the project's tests may give it several values, and would get the first one each time"


def _changer(project: Project, repeated: Repeated) -> ast.AST | None:
    """Airflow copies what it keeps. Any other library that the parse gives the result to may change it."""
    survey, graph = repeated.survey, project.fact(FlowGraph)
    if [(read.call, read.kind, read.as_json) for read in survey.reads] == [(repeated.results[0], "Variable", None)]:
        return None
    for end in graph.uses_of_parts(*repeated.results):
        # A task has a process, and so a result, of its own.
        parameter = symbol_of(end.node) if isinstance(end.node, ast.arg) else None
        is_in_a_parse = project.phases.running(parameter.scope) if parameter else project.phases.parsing(end.node)
        if not is_in_a_parse or (end.obstacle and project.layout.is_test(end.obstacle.path)):
            continue
        is_handed_over = end.use is Use.ARGUMENT and end.call and not end.beyond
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
