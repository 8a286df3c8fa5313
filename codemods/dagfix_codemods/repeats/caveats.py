"""What a person should weigh before all the callers in a parse share one result."""

import ast
from collections.abc import Iterator

from dagfix.analysis.airflow.library_loads import LibraryLoads
from dagfix.analysis.flow.sharing import Sharing
from dagfix.analysis.flow.staleness import Staleness
from dagfix.analysis.libraries.known_calls import Does
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import module_of, string_value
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
    reads, first = repeated.survey.reads, repeated.results[0]
    if [(read.call, read.kind, read.as_json) for read in reads] == [(first, "Variable", None)]:
        default = reads[0].default
        if default is None or isinstance(default, ast.Constant | ast.JoinedStr):
            return None  # text cannot be changed
    return project.fact(Sharing).changer(*repeated.results)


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
