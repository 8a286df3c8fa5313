"""The two rewrites: a cached function in the place of a read, and a cache on a function that is there."""

import ast
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePath

from dagfix.analysis.airflow.lookups import read_of
from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.flow.staleness import Staleness
from dagfix.analysis.libraries.known_calls import Does
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_module
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import module_of, span, symbol_of
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.editor import Editor
from dagfix.rewrite.edit.free_names import FreeNames
from dagfix.rewrite.edit.lazy import code
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.engine.saving import total
from dagfix.rewrite.engine.wording import dag_files
from dagfix_codemods.first_use.caveats import with_own_answer
from dagfix_codemods.first_use.getters import cache_decorator, cached_function, obstacle_to_getter, top_statement
from dagfix_codemods.repeats.candidates import Repeated
from dagfix_codemods.repeats.caveats import caveat_of

_MOST_FILES_EDITED = 10
_CACHED_WHILE_PARSING = '''\
class {name}:
    """Runs a function once while the DAGs are built. A task gets a fresh result."""

    def __init__(self, function):
        self._function = self._current = function

    def __call__(self):
        return self._current()

    def start_caching(self):
        """Call it before the DAGs are built."""
        self._current = {cache}(self._function)

    def stop_caching(self):
        """Call it afterwards."""
        self._current = self._function
'''


def read_through_getter(project: Project, repeated: Repeated) -> Change:
    editor, places = Editor(project), sorted(repeated.places, key=lambda place: getattr(place, "lineno", 0))
    _check_places(project, repeated)
    first, (label, stem) = places[0], _named(project, repeated)
    name, copy = project.fact(FreeNames).first_free(f"get_{stem}", module_of(first), first), editor.aside()
    if isinstance(first, ast.With):
        [only], [value] = first.body, repeated.results
        if isinstance(only, ast.Assign) and len(only.targets) > 1:
            raise Blocked.at(only, "it has several targets")
        copy.replace(only, build.returns(copy.keep(value)))
        body = copy.keep_statements([first])
        lead = f"{ast.unparse(only.targets[0])} =" if isinstance(only, ast.Assign) else "return"
        editor.replace(first, *build.statements(f"{lead} {name}()\n"))
    else:
        assert isinstance(first, ast.expr)
        body = build.returns(copy.keep(first))
        for place in repeated.results:
            editor.replace(place, build.call(name))
    editor.insert_above(top_statement(first), cached_function(editor, top_statement(first), name, body))
    return _change(editor, first, label, f"Read {label} once in each parse, with {name}()", repeated)


def _check_places(project: Project, repeated: Repeated) -> None:
    for place in repeated.places:
        if obstacle := obstacle_to_getter(project, place):
            raise Blocked(obstacle)


def is_plain_read(project: Project, repeated: Repeated) -> bool:
    """Of a Variable, with arguments that a cache can take for its key."""
    call = repeated.places[0]
    if not isinstance(call, ast.Call) or not (read := read_of(project.names, call)) or read.kind != "Variable":
        return False
    if any(obstacle_to_getter(project, place) for place in repeated.places):
        return False
    return all(isinstance(given, ast.Constant) for given in (*call.args, *(one.value for one in call.keywords)))


def read_through_one_getter(project: Project, reads: list[Repeated]) -> Change:
    calls = sorted((call for one in reads for call in one.results if isinstance(call, ast.Call)), key=span)
    editor, first = Editor(project), calls[0]
    name = project.fact(FreeNames).first_free("get_variable", module_of(first), first)
    read = build.returns(build.expression(f"{ast.unparse(first.func)}(*args, **kwargs)"))
    getter = cached_function(editor, top_statement(first), name, read)
    editor.insert_above(top_statement(first), getter.with_changes(params=build.any_parameters("args", "kwargs")))
    for call in calls:
        editor.replace(call.func, name)
    together = replace(reads[0], saving=total(one.saving for one in reads))
    return _change(
        editor, first, "Variables", f"Read {len(reads)} Variables once in each parse, with {name}()", together
    )


def cache_function(project: Project, repeated: Repeated) -> Change:
    [function], editor = repeated.places, Editor(project)
    assert isinstance(function, Function)
    by_module: defaultdict[Module, list[ast.stmt]] = defaultdict(list)
    for statement in project.fact(Staleness).entrances(repeated.results):
        by_module[module_of(statement)] += [statement] if project.phases.parsing(statement) else []
    by_module = defaultdict(
        list, {module: found for module, found in by_module.items() if module.path in project.dag_files and found}
    )
    if not 0 < len(by_module) <= _MOST_FILES_EDITED:
        raise Blocked.at(function, "too many files would have to turn its cache on")
    name = project.fact(FreeNames).first_free("CachedWhileParsing", module_of(function), function)
    template = _CACHED_WHILE_PARSING.format(name=name, cache=code(cache_decorator(editor, function)))
    editor.insert_above(function, *build.statements(template))
    editor.decorate(function, build.name(name))
    for module, (first, *others) in by_module.items():
        own = module is module_of(function)
        named = function.name if own else editor.need(first, _import_path(project, function, module), function.name)
        editor.insert_above(first, build.statement(build.call(build.attribute(named, "start_caching"))))
        editor.insert_below([first, *others][-1], build.statement(build.call(build.attribute(named, "stop_caching"))))
    return _change(editor, function, f"{function.name}()", f"Run {function.name}() once in each parse", repeated)


def _change(editor: Editor, node: ast.AST, subject: str, title: str, repeated: Repeated) -> Change:
    gain = f"done once, not again and again, in each parse of {dag_files(repeated.saving.files)}"
    caveat = caveat_of(editor.project, repeated)
    return with_own_answer(editor.change(node, subject, title, gain=gain, saves=repeated.saving, caveat=caveat))


def _import_path(project: Project, function: Function, importer: Module) -> str:
    """As the code that this file loads spells it. Another spelling would load the module a second time."""
    symbol, loaded = symbol_of(function), project.loads(importer.path)
    aliases = (one for taker in (project.names.aliases(symbol)[1:] if symbol else ()) for one in taker.bindings)
    for alias in aliases:
        is_its_own_name = (
            isinstance(alias, ast.alias) and module_of(alias).path in loaded and alias.name == function.name
        )
        if is_its_own_name and isinstance(alias, ast.alias) and not imported_module(alias).startswith("."):
            return imported_module(alias)
    raise Blocked.at(function, "no import shows how a DAG file would name it")


def _named(project: Project, repeated: Repeated) -> tuple[str, str]:
    """For a title, and for the new function."""
    first = repeated.places[0]
    if isinstance(first, ast.Call) and (read := read_of(project.names, first)):
        label, words = read.label if read.key else ast.unparse(first), read.key or ast.unparse(read.key_node or first)
        words += "_connection" * (read.kind == "Connection" and "conn" not in words.lower())
    elif isinstance(first, ast.Call) and (function := defined_function(project.names, first.func)):
        given = (str(one.value) for one in first.args if isinstance(one, ast.Constant))
        label, words = (
            f"{function.name}()",
            "_".join([re.sub("^_*(get|load|read|fetch)_", "", function.name), *given, "once"]),
        )
    else:
        names = sorted(project.fact(Staleness).file_names(repeated.survey))
        unnamed = ("a folder", "file_names") if repeated.survey.first(Does.LISTS_FILES) else ("a file", "file")
        label, words = (names[0], PurePath(names[0]).stem) if names else unnamed
    return label, "_".join(re.findall("[a-z0-9]+", words.lower()))[:40].strip("_") or "value"
