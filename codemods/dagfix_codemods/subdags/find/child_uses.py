"""What may be done with the child DAG, so that the same can be done with a group or with the parent."""

import ast

from dagfix.analysis.flow.calls import call_given, parameters
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import function_around, is_inside, parent, symbol_of
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.tasks import FOREIGN
from dagfix_codemods.subdags.migration import Migration

MISUSED = "the child DAG is used in a way that a TaskGroup cannot be"
AS_THE_PARENTS = frozenset({"task", "start_date", "schedule_interval", "timetable", "timezone", "folder", "catchup"})
_HARMLESS = ast.withitem | ast.Compare | ast.If | ast.Return


def check_uses(migration: Migration) -> None:
    for use in migration.uses:
        outer = parent(use)
        if isinstance(outer, ast.Return):
            if function_around(use) is not migration.child.factory:
                raise Blocked.at(use, MISUSED)
        elif any(is_inside(use, site.call) for site in migration.sites):
            continue
        elif not migration.is_in_region(use):
            raise Blocked.at(use, "the child DAG is used after its operator is made", "fill it first")
        elif call := call_given(use):
            _check_receiver(migration, use, call, set())
        elif not isinstance(outer, ast.Attribute) and not (isinstance(outer, ast.withitem) and not outer.optional_vars):
            raise Blocked.at(use, MISUSED)


def _check_receiver(migration: Migration, given: ast.expr, call: ast.Call, seen: set[Function]) -> None:
    """A function that was given the child now gets the parent, so it may only hand that on to tasks."""
    is_task = any(call in task.calls for task in migration.all_tasks if task.kind != FOREIGN)
    functions = [] if is_task else migration.reader.functions(call, call.func)
    if not functions and getattr(parent(given), "arg", None) != "dag":
        migration.lose("code that cannot be read was given the child DAG, and now gets the parent", call)
    for function in set(functions) - seen:
        arguments = migration.reader.sites.arguments(function, call)
        named = next((symbol_of(one) for one in parameters(function) if arguments.get(one.arg) is given), None)
        uses: list[ast.expr] = [*named.uses] if named else []
        for use in uses:
            outer = parent(use)
            if onward := call_given(use):
                _check_receiver(migration, use, onward, seen | {function})
            elif kept := _kept_on_self(migration, use):
                uses += [read for read in kept if read not in uses]
            elif not isinstance(outer, _HARMLESS) and getattr(outer, "attr", None) not in AS_THE_PARENTS:
                migration.lose("a function that looks at the child DAG now sees the parent", use)


def _kept_on_self(migration: Migration, use: ast.expr) -> list[ast.expr]:
    """After `self.dag = dag`, the reads of that."""
    match parent(use):
        case ast.Assign(targets=[ast.Attribute(value=owner) as target]) if self_class(owner):
            return [node for node in migration.reader.provenance.holders(target)[1:] if isinstance(node, ast.Attribute)]
    return []
