"""Does once what one parse does again and again: the same Variable, Connection or file for each DAG or task.

## What it does
- A read that is the same each time, in code that only the parse runs, becomes a call of a cached function. So does
  such a call of one of your own functions. Three or more Variables in a file share one function.
- A function without parameters that serves the parse and tasks alike gets a small decorator, whose cache is on only
  while a DAG file builds its DAGs. A task reads afresh at each call.

## Why
A factory that reads one Variable or reopens one catalog for each of 100 DAGs pays 100 times at every parse.

## What it leaves
- A read whose key or path changes from one time to the next.
- A read in a loop that waits for it to change: a `while`, or one that sleeps.
- A Variable that the project also sets, a result that is used up as it is read, and work that reads the clock or
  changes something.
- A function with parameters that tasks call from the same place as the parse.

## Safety
All the callers in one parse now share one result. It needs a decision if the parse may change that result or its
source, also through a task that holds it, an operator's constructor or a policy; if a call inside is not known to be
harmless; if a plugin loads the module and so keeps the result for good; or if the project's tests give the source
several values.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import module_of
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.repeats.candidates import Repeated, repeated_functions, repeated_reads
from dagfix_codemods.repeats.caveats import caveat_of
from dagfix_codemods.repeats.write import cache_function, is_plain_read, read_through_getter, read_through_one_getter

# More Variables in one file share a function.
_MOST_GETTERS = 2


def find(project: Project) -> Iterator[Change]:
    """What stays has its finding from `variables` or `toplevel`."""
    by_module: defaultdict[Module, list[Repeated]] = defaultdict(list)
    for repeated in repeated_reads(project):
        by_module[module_of(repeated.places[0])].append(repeated)
    behind_getters: set[ast.AST] = set()
    for found in by_module.values():
        alike = [one for one in found if is_plain_read(project, one) and not caveat_of(project, one)]
        alike = _with_the_commonest_callee(alike)
        alike = alike if len(alike) > _MOST_GETTERS else []
        with suppress(Blocked):
            yield from [read_through_one_getter(project, alike)] if alike else ()
        for repeated in (one for one in found if one not in alike):
            with suppress(Blocked):
                yield (change := read_through_getter(project, repeated))
                behind_getters.update(() if change.caveat else repeated.survey.code)
    for repeated in repeated_functions(project):
        # A getter around its calls may be all that it needs. The next round shows that.
        if repeated.places[0] not in behind_getters:
            with suppress(Blocked):
                yield cache_function(project, repeated)


def _with_the_commonest_callee(reads: list[Repeated]) -> list[Repeated]:
    """The `Variable.get` of the SDK takes other keywords than that of `airflow.models`."""
    by_callee: defaultdict[str, list[Repeated]] = defaultdict(list)
    for read in reads:
        by_callee[ast.unparse(getattr(read.places[0], "func", read.places[0]))].append(read)
    return max(by_callee.values(), key=len, default=[])
