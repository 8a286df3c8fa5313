"""Finds work that one parse does more than once, with the same inputs."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.airflow.library_loads import WORTH_SAVING
from dagfix.analysis.airflow.lookups import possible_reads, read_of
from dagfix.analysis.airflow.processes import FileSet, union
from dagfix.analysis.flow.calls import call_given, defined_function, parameters
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.constants import changes_to, conflicting_write
from dagfix.analysis.flow.effects import Effects, Survey
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.kinds import Kinds
from dagfix.analysis.flow.repetition import Repetition, is_cached
from dagfix.analysis.flow.setters import setters_of
from dagfix.analysis.libraries.known_calls import Does, is_loader, is_used_up
from dagfix.analysis.measured import Measured
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    ancestors,
    call_of,
    class_around,
    function_around,
    is_inside,
    last_name,
    module_of,
    parent,
    scope_of,
    symbol_of,
)
from dagfix.rewrite.engine.saving import Saving

_OPENERS = frozenset({"open", "read_text", "read_bytes", "open_catalog", "listdir", "glob"})


@dataclass(frozen=True)
class Repeated:
    places: tuple[ast.AST, ...]
    """Equal expressions; or one `with open(...)` that only assigns; or one function."""
    results: tuple[ast.expr, ...]
    """The expressions that get the shared value."""
    survey: Survey
    saving: Saving


def repeated_reads(project: Project) -> Iterator[Repeated]:
    """In code that only the parse runs."""
    alike: defaultdict[tuple[Module, object], list[ast.AST]] = defaultdict(list)
    for place in _places(project):
        alike[module_of(place), place if isinstance(place, ast.With) else ast.dump(place)].append(place)
    for places in alike.values():
        if project.fact(Repetition).in_one_parse(*places):
            results = [_value_in(place) if isinstance(place, ast.With) else place for place in places]
            yield from _if_it_pays(project, places, [one for one in results if isinstance(one, ast.expr)], places)


def repeated_functions(project: Project) -> Iterator[Repeated]:
    """Those that the parse and tasks call from the same place."""
    holders = dict.fromkeys(function_around(call) for call in _sources(project))
    for function in filter(None, holders):
        is_plain = not (function.decorator_list or class_around(function) or function_around(function))
        takes_nothing = not (parameters(function) or function.args.vararg or function.args.kwarg)
        calls = project.fact(CallSites).calls(function) if is_plain and takes_nothing else None
        shared = any(project.phases.parsing(call) and project.phases.may_run_in_task(call) for call in calls or ())
        if calls and shared and project.fact(Repetition).in_one_parse(*calls):
            yield from _if_it_pays(project, [function], list(calls), list(calls))


def _sources(project: Project) -> list[ast.Call]:
    """Where a parse reads a Variable, a Connection or a file, outside a cached function."""
    found = []
    for module in project.loaded_modules:
        found += [call for call in module.fact(possible_reads) if read_of(project.names, call)]
        found += module.fact(_openings)
    return [call for call in found if project.phases.parsing(call) and not is_cached(function_around(call))]


def _openings(module: Module) -> list[ast.Call]:
    return [call for call in module.nodes(ast.Call) if last_name(call.func) in _OPENERS]


def _places(project: Project) -> Iterator[ast.AST]:
    """For each source, the innermost code around it that is the same each time: itself, or a call of its function."""
    pending: list[ast.AST] = [_with_its_loader(project, call) for call in _sources(project)]
    seen = set(pending)
    for place in pending:
        function = function_around(place)
        if not project.phases.may_run_in_task(place) and _is_the_same_each_time(project, place):
            yield place
        elif function and not function.decorator_list and not project.fact(Effects).of(function).builds_tasks:
            calls = (call for use in project.fact(CallSites).uses(function) if (call := call_of(use)))
            new = [call for call in calls if call not in seen and project.phases.parsing(call)]
            seen.update(new)
            pending += [
                call
                for call in new
                if defined_function(project.names, call.func) and not is_cached(function_around(call))
            ]


def _with_its_loader(project: Project, source: ast.Call) -> ast.AST:
    """`json.load(open(path))`, `open(path).read()`, or the `with` around either."""
    place: ast.expr = source
    while not read_of(project.names, source):
        outer = parent(place)
        if isinstance(outer, ast.withitem) and isinstance(block := parent(outer), ast.With) and _value_in(block):
            return block
        call = call_of(outer) if isinstance(outer, ast.Attribute) else call_given(place)
        if call is None or not is_loader(project.fact(Kinds).callee(call)):
            break
        place = call
    return place


def _value_in(block: ast.With) -> ast.expr | None:
    only = block.body[0] if len(block.body) == 1 == len(block.items) else None
    return only.value if isinstance(only, ast.Assign | ast.Return) else None


def _is_the_same_each_time(project: Project, place: ast.AST) -> bool:
    """All that it names is bound once, at the top of its file, and is never changed."""
    code = [place.items[0].context_expr, _value_in(place)] if isinstance(place, ast.With) else [place]
    parts = [node for root in code if root for node in ast.walk(root)]
    if any(isinstance(node, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom) for node in parts):
        return False
    if isinstance(scope_of(place).node, ast.ClassDef) or any(
        isinstance(one, ast.JoinedStr) and one.lineno != one.end_lineno for one in ancestors(place)
    ):
        return False
    for symbol in {symbol for node in parts if isinstance(node, ast.Name) and (symbol := symbol_of(node))}:
        if all(is_inside(binding, place) for binding in symbol.bindings):
            if not all(is_inside(use, place) for use in symbol.uses):
                return False
        elif symbol.scope.outer or not _is_fixed(project, symbol.bindings):
            return False
    return not _takes_a_moving_attribute(project, parts)


def _takes_a_moving_attribute(project: Project, parts: Iterable[ast.AST]) -> bool:
    """Such as `settings.tenant`, where the parse also sets a `.tenant`, on a module, a class or an object."""
    for part in parts:
        if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Load) and not project.names.qualified(part):
            symbol = project.names.definition(part)
            if any(setters_of(project, part.attr)) or (symbol and len(symbol.bindings) > 1):
                return True
    return False


def _is_fixed(project: Project, bindings: list[ast.AST]) -> bool:
    own = symbol_of(bindings[0])
    if own and project.names.from_star(own.module, own.name):
        return False
    if all(isinstance(binding, ast.alias | Function) for binding in bindings):
        if len(bindings) > 1 and len({project.names.origins(binding) for binding in bindings}) > 1:
            return False
        symbol = project.names.definition(bindings[0])
        if symbol is None or isinstance(symbol.bindings[0], Function | ast.ClassDef):
            return True
        bindings = symbol.bindings
    statement, symbol = parent(bindings[0]), symbol_of(bindings[0])
    is_assigned_once = (
        len(bindings) == 1
        and isinstance(statement, ast.Assign | ast.AnnAssign)
        and isinstance(parent(statement), ast.Module)
    )
    if not is_assigned_once or symbol is None:
        return False
    if isinstance(value := getattr(statement, "value", None), ast.Call) and _is_used_up(project, value):
        return False
    return not project.fact(changes_to)(symbol) and not any(setters_of(project, symbol.name))


def _if_it_pays(
    project: Project, places: list[ast.AST], results: list[ast.expr], runs: list[ast.AST]
) -> Iterator[Repeated]:
    first = places[0]
    effects = project.fact(Effects)
    survey = effects.of_all(first.items[0].context_expr, *results) if isinstance(first, ast.With) else effects.of(first)
    if survey.effect or survey.first(Does.READS_CLOCK | Does.READS_REMOTE) or _reads_what_changes(project, survey):
        return
    if any(_is_used_up(project, result) for result in results) or project.fact(Repetition).is_polled(*runs):
        return
    if saving := _saving(project, runs, survey, union(map(project.phases.parsing, runs))):
        yield Repeated(tuple(places), tuple(results), survey, saving)


def _reads_what_changes(project: Project, survey: Survey) -> bool:
    symbols = {symbol for name in survey.names if (symbol := symbol_of(name))}
    is_set = any(conflicting_write(project, read) for read in survey.reads)
    is_set = is_set or (any(read.kind == "Connection" for read in survey.reads) and project.fact(_makes_connections))
    if _takes_a_moving_attribute(project, (part for code in survey.code for part in ast.walk(code))):
        return True
    return is_set or not all(
        _is_fixed(project, symbol.bindings) or isinstance(symbol.bindings[0], ast.ClassDef) for symbol in symbols
    )


def _makes_connections(project: Project) -> bool:
    """A parse that builds a `Connection` is likely to store it."""
    calls = (
        call for module in project.loaded_modules if "Connection(" in module.text for call in module.nodes(ast.Call)
    )
    return any(
        airflow_name(project.names, call.func) == "Connection" and project.phases.parsing(call) for call in calls
    )


def _is_used_up(project: Project, result: ast.AST) -> bool:
    """An open file, a reader or a generator gives its items only to the first who asks."""
    for origin, _ in project.fact(FlowGraph).origins(result):
        if isinstance(origin, ast.GeneratorExp):
            return True
        if isinstance(origin, ast.Call):
            inner = [node for one in project.fact(CallSites).targets(origin) for node in ast.walk(one)]
            is_generator = any(isinstance(node, ast.Yield | ast.YieldFrom | ast.AsyncFunctionDef) for node in inner)
            if (
                is_generator
                or is_used_up(project.fact(Kinds).callee(origin))
                or "chunksize" in (one.arg for one in origin.keywords)
            ):
                return True
        parts = origin.values if isinstance(origin, ast.Dict) else getattr(origin, "elts", ())
        if any(_is_used_up(project, part) for part in parts if not isinstance(part, ast.Name | ast.Constant)):
            return True
    return False


def _saving(project: Project, runs: list[ast.AST], survey: Survey, files: FileSet) -> Saving | None:
    count, measured = files.bit_count(), project.fact(Measured)
    works = [work for run in runs if (work := measured.work(run, files))]
    if not works:
        return Saving(count, lookups=len(survey.reads) * count * max(len(runs) - 1, 1))
    times = sum(measured.times_run(run, files) for run in runs)
    again = max(times - count, 0) / max(times, 1)
    seconds, lookups = sum(work.seconds for work in works) * again, round(len(survey.reads) * times * again)
    lookups = sum(work.repeated_lookups for work in works) if survey.reads and len(works) == 1 else lookups
    return Saving.of_work(count, seconds, lookups) if lookups or seconds >= WORTH_SAVING else None
