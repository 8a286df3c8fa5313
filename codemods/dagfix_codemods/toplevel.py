"""Makes a top-level client, hook, reply, file or data frame when it is first used.

## What it does

A constant that builds a client or a hook, calls an API, reads a file or makes a data frame moves into the one task
function that uses it. If several functions use it, it becomes a cached function, so each task still makes it once.
Constants that are computed from it follow, and then `imports` moves the library's import after it. With an Airflow at
hand, any other constant that measures slow moves too, and a file that is read within a millisecond stays.

## Why

Top-level code runs at every parse. A request there is slow, and takes the DAG away whenever the service is down.

## What it leaves

- Work that shapes the DAG, such as a file that lists the tasks. It is reported with its line.
- An object that top-level code goes on to change, and a call that also changes something else, such as
  `os.environ`.
- `now()` and its like in a DAG's arguments, which make the DAG differ at every parse. It is reported. In
  `start_date`, the codemod of that name offers a fixed date.

## Safety

A constant is fixed if its calls are known to change nothing outside, and would give the same later; those inside your
own functions and constructors are read too. It needs a decision if a call is unknown, if it reads the clock, or a file,
the environment or a library's default that something changes in between, or if the scheduler, a thread or another
process uses it. An error in the call now fails the task, not the file.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace

from dagfix.analysis.airflow.api import builds_dag
from dagfix.analysis.airflow.library_loads import WORTH_SAVING, LibraryLoads, Loaded
from dagfix.analysis.flow.constants import Constant, constant_holding, constant_named, obstacle_to_delay, survey_of
from dagfix.analysis.flow.effects import Effects
from dagfix.analysis.flow.values import follow
from dagfix.analysis.libraries import slow_calls
from dagfix.analysis.libraries.heavy import heavy_library
from dagfix.analysis.measured import Measured
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.import_graph import imported_module, imported_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import (
    annotation_around,
    function_around,
    is_inside,
    keyword,
    last_name,
    parent,
    statement_of,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit import Editor
from dagfix.rewrite.engine.change import Change, Skip
from dagfix.rewrite.engine.codemod import Blocked, skip_at
from dagfix.rewrite.engine.saving import Saving
from dagfix.rewrite.engine.wording import dag_files
from dagfix_codemods.first_use.caveats import with_own_answer
from dagfix_codemods.first_use.plan import plan
from dagfix_codemods.first_use.write import write_plan
from dagfix_codemods.start_date import moving_dates

_CHEAP = frozenset({"timedelta", "datetime", "getLogger", "format", "join", "getenv", "DAG", "dict", "Path"})
# Seconds. A small file is read in less, and a function for it would not pay for its lines.
_TOO_QUICK = 0.001
_CLOCKS = frozenset({"now", "utcnow", "today", "yesterday", "days_ago"})


def find(project: Project) -> Iterator[Change | Skip]:
    for module in project.loaded_modules:
        for constant in module.fact(_computed_constants):
            if project.phases.parsing(constant.statement):
                yield from _outcome(project, constant)
        yield from _other_work(project, module)
        yield from _clock_in_dag_arguments(project, module)


def _computed_constants(module: Module) -> list[Constant]:
    """At the top level, and in the body of a decorated function such as a `@dag`."""
    bodies = [module.scope, *(module.scopes[function] for function in module.functions if function.decorator_list)]
    constants = (constant_named(symbol) for scope in bodies for symbol in scope.symbols.values())
    slow = (found for found in constants if found and any(map(_may_be_slow, ast.walk(found.computation))))
    return sorted(slow, key=lambda found: found.statement.lineno)


def _may_be_slow(node: ast.AST) -> bool:
    """A quick sieve: a call of something other than a date or a string method, or a use of a heavy import."""
    if isinstance(node, ast.Call):
        return last_name(node.func) not in _CHEAP
    binding = symbol.bindings[0] if isinstance(node, ast.Name) and (symbol := symbol_of(node)) else None
    return isinstance(binding, ast.alias) and heavy_library(imported_name(binding)) is not None


def _outcome(project: Project, constant: Constant) -> Iterator[Change | Skip]:
    survey, name = survey_of(project, constant), constant.symbol.name
    kind = next((kind for _, kind in survey.work if kind != slow_calls.OBJECT), None)
    measured = project.fact(Measured)
    loading = project.phases.parsing(constant.statement)
    work = measured.work(constant.statement, loading)
    each = work.seconds / loading.bit_count() if work else 0
    if kind is None and each >= WORTH_SAVING and not survey.reads:
        kind = "a slow step"
    elif kind == slow_calls.FILE and work and each < _TOO_QUICK:
        kind = None
    library = "" if kind else _import_held_back(project, constant)
    if not kind and not library:
        return
    try:
        planned = plan(project, constant)
        editor, files = Editor(project), planned.spared.bit_count()
        how = write_plan(editor, planned)
        saved = measured.work(constant.statement, planned.spared)
        change = editor.change(
            constant.statement,
            name,
            f"Remove {name}, which nothing uses" if planned.deferred[0].is_dead else f"Make {name} {how}",
            gain=f"{kind or slow_calls.OBJECT} fewer in each parse of {dag_files(files)}",
            saves=Saving.of_work(
                files, saved.seconds if saved else None, saved.lookups if saved else len(survey.reads) * files
            ),
            caveat=planned.caveat,
            makes_way_for=library,
        )
        yield with_own_answer(change)
    except Blocked as blocked:
        if kind and not survey.builds_tasks:
            obstacle = replace(blocked.obstacle, cure=blocked.obstacle.cure or _cure_for(kind))
            skip = skip_at(constant.statement, name, f"{name} takes {kind} at parse time", obstacle)
            yield replace(skip, costs=Saving.of_work(loading.bit_count(), work.seconds if work else None))


def _import_held_back(project: Project, constant: Constant) -> str:
    """The heavy library that it uses, which only constants need at the top level and no provider loads anyway."""
    loads = project.fact(LibraryLoads)
    for name in survey_of(project, constant).names:
        symbol, dotted = symbol_of(name), project.names.qualified(name) or ""
        if symbol and loads.library(dotted):
            at_top = [use for use in symbol.uses if not function_around(use) and not annotation_around(use)]
            holders = map(constant_holding, at_top)
            if not all(holder and (holder == constant or _can_wait(project, holder)) for holder in holders):
                return ""
            loading, pinned = project.phases.parsing(constant.statement), project.fact(_with_only_providers).parts
            spared = (part for part in loads.parts_of(dotted) if loading & ~pinned.get(part, 0))
            return dotted if loads.seconds(spared) >= WORTH_SAVING else ""
    return ""


def _with_only_providers(project: Project) -> Loaded:
    """What the parses would load if every import moved that `imports` may move at all."""
    loads = project.fact(LibraryLoads)
    aliases = (alias for module in loads.today.modules for alias in loads.imports_in(module))
    return loads.with_moved({alias: 0 for alias in aliases if imported_module(alias) not in loads.pre_imported})


def _can_wait(project: Project, constant: Constant) -> bool:
    return not survey_of(project, constant).doubt and not obstacle_to_delay(project, constant)


def _other_work(project: Project, module: Module) -> Iterator[Skip]:
    """Slow calls at the top level whose result is not one constant."""
    for call in module.fact(_top_level_calls):
        survey = project.fact(Effects).of_call(call) if project.phases.parsing(call) else None
        if survey and survey.work and (kind := survey.work[0][1]) != slow_calls.OBJECT:
            if survey.builds_tasks:
                obstacle = Obstacle.at(survey.work[0][0], "it is done while the DAG is built", _cure_for(kind))
            elif isinstance(parent(call), ast.Expr):
                obstacle = Obstacle.at(call, "it is called for its effect", "call it in the tasks that rely on that")
            else:
                obstacle = Obstacle.at(call, "top-level code takes its result", _cure_for(kind))
            yield skip_at(call, text_of(call.func), f"{text_of(call.func)}() takes {kind} at parse time", obstacle)


def _cure_for(kind: str) -> str:
    if kind == slow_calls.FILE:
        return "read in a task what only tasks need; a small file that shapes the DAG can stay"
    if kind in (slow_calls.HOOK, slow_calls.CLIENT, slow_calls.CONNECTION):
        return "make it inside the tasks that use it"
    return "do that work in a task, or ahead of time into a small file that the parse reads"


def _top_level_calls(module: Module) -> list[ast.Call]:
    calls = (call for call in module.nodes(ast.Call) if not function_around(call) and not keyword(call, "task_id"))
    return [call for call in calls if last_name(call.func) not in (*_CHEAP, "") and not constant_holding(call)]


def _clock_in_dag_arguments(project: Project, module: Module) -> Iterator[Skip]:
    if not module.fact(_reads_clock):
        return
    seen: set[ast.AST] = set()
    pending: list[ast.AST] = [call for call in module.nodes(ast.Call) if builds_dag(project.names, call.func)]
    for node in pending:
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and (value := follow(project.names, part)) not in seen:
                seen.add(value)
                pending += [value] if value is not part else []
            elif isinstance(part, ast.Call) and last_name(part.func) in _CLOCKS and project.names.qualified(part.func):
                if any(is_inside(part, date) for date in project.fact(moving_dates)):
                    continue  # `start_date` has a finding for it
                obstacle = Obstacle.at(part, "the DAG differs at every parse", "write a fixed date")
                subject = text_of(statement_of(part)).partition("\n")[0]
                yield skip_at(part, subject, f"{last_name(part.func)}() is in a DAG's arguments", obstacle)


def _reads_clock(module: Module) -> bool:
    return any(last_name(call.func) in _CLOCKS for call in module.nodes(ast.Call))
