"""Turns a parse-time Variable or Connection read into a template, or makes it on first use.

## What it does

It follows each value through constants, strings, dicts, lists, function arguments and other files.

- Where the value only ends up as text in templated fields, the read becomes `{{ var.value.key }}`,
  `{{ var.json.key['part'] }}` or `{{ conn.id.host }}`. Usually that is the constant's right-hand side.
  `json.loads(Variable.get(...))` counts as a JSON Variable.
- Where one task function uses it, the read moves to the top of that function.
- Where several functions or files use it, the constant becomes a cached function. A shared config module then costs
  each DAG file only the reads that it needs while it is parsed.
- A read that nothing uses is removed. In a shared module, one with a comment becomes a function and keeps it.

## Why

Each read is a query to the database or the secrets backend, and Airflow repeats it at every parse of every DAG file
that imports the module.

## What it leaves

- A value that shapes the DAG: a schedule, a task id, a loop or a condition. Also any argument that an operator does
  not render, and a key of `default_args` unless all that take it do. The summary says when one JSON Variable or
  `[secrets] use_cache` would help.
- A read under `try` or `suppress`, also where that is around the call of its function or the import of its module.
  A `try` whose handlers only log and raise is no obstacle, and is removed if it holds nothing but such reads.
- A name that is assigned twice, a key that a task also sets, and a constant that a test patches.
- A template inside other Jinja, in the name of a `.sql` or `.sh` file, or in a DAG with `jinja_environment_kwargs`.

## Safety

A missing Variable now fails the task, not the file. Jinja inside a templated Variable's own value is no longer
rendered. That is checked against the values from `--variables` or an export in the project; without them the summary
lists the keys for which it was assumed, and a key with `template` or `jinja` in its name needs a decision. A Variable
that is a whole `sql` or `bash_command` keeps being rendered, through `task.render_template`.

A template gives a string. So a part of a JSON Variable or of a Connection that is a whole argument, and may be a
number or `None`, needs a decision unless the values show that it is a string. So does a field that one of the
project's own tests looks at, and a value that is logged during the parse, since both would see the template.

A cached function also needs a decision if it takes edits in many DAG files to spare a few others the read.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from dagfix.analysis.airflow.lookups import Read, possible_reads, read_of
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.constants import Constant, constant_holding, survey_of
from dagfix.analysis.project import Project
from dagfix.analysis.python.caught_errors import guard_of
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import function_around
from dagfix.rewrite.engine.change import Advice, Change, Skip
from dagfix.rewrite.engine.codemod import Blocked, skip_at
from dagfix_codemods.first_use.caveats import with_own_answer
from dagfix_codemods.first_use.plan import NEEDED_AT_PARSE_TIME
from dagfix_codemods.variables.advice import advice
from dagfix_codemods.variables.changes import gain, read_later, subject_of, templated, templated_without_try, try_around
from dagfix_codemods.variables.obstacles import READ_IN_THE_TASK, USED_IN_A_TASK
from dagfix_codemods.variables.twin import twin_of


def find(project: Project) -> Iterator[Change | Skip | Advice]:
    return (with_own_answer(found) if isinstance(found, Change) else found for found in _outcomes(project))


def _outcomes(project: Project) -> Iterator[Change | Skip | Advice]:
    reads = parse_time_reads(project)
    by_holder: defaultdict[Constant | None, list[Read]] = defaultdict(list)
    without_try = _without_try(project, reads)
    yield from without_try.values()
    for read in (read for read in reads if try_around(read) not in without_try):
        by_holder[constant_holding(read.call)].append(read)
    staying: dict[Read, Obstacle] = {}
    for holder, held in by_holder.items():
        yield from _changes(project, holder, held, staying)
    yield from _twins(project, reads, staying)
    for read, obstacle in staying.items():
        obstacle = replace(obstacle, cure=obstacle.cure or READ_IN_THE_TASK)
        skip = skip_at(read.call, subject_of(read), f"{read.label} is read at parse time", obstacle)
        yield replace(skip, costs=gain(project, [read], project.phases.parsing(read.call))["saves"])
    for holder, read in _constants_from_wrappers(project, list(staying)).items():
        try:
            yield read_later(project, holder, [read])
        except Blocked:
            continue  # the read in the wrapper has its own finding
    yield from advice(project, list(staying))


def parse_time_reads(project: Project) -> list[Read]:
    calls = (call for module in project.loaded_modules for call in module.fact(possible_reads))
    return [read for call in calls if (read := read_of(project.names, call)) and project.phases.parsing(call)]


def _without_try(project: Project, reads: list[Read]) -> dict[ast.Try, Change]:
    by_block: defaultdict[ast.Try | None, list[Read]] = defaultdict(list)
    for read in reads:
        by_block[try_around(read)].append(read)
    changes = {}
    for block, held in by_block.items():
        with suppress(Blocked):
            if block and (change := templated_without_try(project, block, held)):
                changes[block] = change
    return changes


def _changes(
    project: Project, holder: Constant | None, reads: list[Read], staying: dict[Read, Obstacle]
) -> Iterator[Change]:
    """A template is the smallest change, so it comes first; but one that needs no decision beats one that does."""
    templates: list[Change] = []
    obstacles: dict[Read, Obstacle] = {}
    for read in reads:
        try:
            templates.append(templated(project, read))
        except Blocked as blocked:
            obstacles[read] = blocked.obstacle
    if holder and all(change.caveat for change in templates):
        try:
            later = read_later(project, holder, reads)
            if not (templates and later.caveat):
                yield later
                return
        except Blocked as blocked:
            is_specific = blocked.obstacle.reason != NEEDED_AT_PARSE_TIME
            explains_all = is_specific and not survey_of(project, holder).builds_tasks
            for read, obstacle in obstacles.items():
                if explains_all or obstacle.reason == USED_IN_A_TASK:
                    obstacles[read] = blocked.obstacle
    yield from templates
    staying.update(obstacles)


def _twins(project: Project, reads: list[Read], staying: dict[Read, Obstacle]) -> Iterator[Change]:
    """The reads that a twin serves leave `staying`. A function that still has other changes to come waits for them."""
    by_function: defaultdict[Function | None, list[Read]] = defaultdict(list)
    for read in reads:
        by_function[function_around(read.call)].append(read)
    for function, held in by_function.items():
        with suppress(Blocked):
            if function and all(read in staying for read in held) and (twin := twin_of(project, function, held)):
                yield twin
                for read in held:
                    del staying[read]


def _constants_from_wrappers(project: Project, reads: list[Read]) -> dict[Constant, Read]:
    """`HOST = setting("host")`, where `setting` makes the read."""
    found: dict[Constant, Read] = {}
    pending: list[tuple[ast.AST, Read]] = [(read.call, read) for read in reads]
    seen: set[Function] = set()
    for node, read in pending:
        function = function_around(node)
        if function and function not in seen:
            seen.add(function)
            for call in filter(project.phases.parsing, project.fact(CallSites).calls(function) or ()):
                pending.append((call, read))
                holder = constant_holding(call)
                if holder and not guard_of(project, call):
                    found.setdefault(holder, read)
    return found
