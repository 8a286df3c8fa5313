"""What may be done with the child DAG, so that the same can be done with a group or with the parent."""

import ast

from dagfix.analysis.airflow.task import Form
from dagfix.analysis.flow.calls import call_given, parameters
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import function_around, is_inside, parent, symbol_of
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings.dag_arguments import has_same

MISUSED = "the child DAG is used in a way that a TaskGroup cannot be"
USE_ARGUMENTS = "use the child only as `dag=`, in a `with` and as the factory's result"
AS_THE_PARENTS = frozenset({"task", "start_date", "schedule_interval", "timetable", "timezone", "folder", "catchup"})
_HARMLESS = ast.withitem | ast.Compare | ast.If | ast.Return


def check_uses(migration: Migration) -> None:
    for use in migration.uses:
        outer = parent(use)
        if isinstance(outer, ast.Return):
            if function_around(use) is not migration.child.factory:
                raise Blocked.at(use, MISUSED, USE_ARGUMENTS)
        elif any(is_inside(use, site.call) for site in migration.sites):
            continue
        elif not migration.is_in_region(use):
            raise Blocked.at(use, "the child DAG is used after its operator is made", "fill it first")
        elif call := call_given(use):
            _check_receiver(migration, use, call, set())
        elif not isinstance(outer, ast.Attribute) and not (isinstance(outer, ast.withitem) and not outer.optional_vars):
            raise Blocked.at(use, MISUSED, USE_ARGUMENTS)


def _check_receiver(migration: Migration, given: ast.expr, call: ast.Call, seen: set[Function]) -> None:
    """A function that was given the child now gets the parent, so it may only hand that on to tasks."""
    is_task = any(call in task.calls for task in migration.all_tasks if task.form is not Form.LIBRARY)
    functions = [] if is_task else migration.program.functions(call, call.func)
    if not functions and getattr(parent(given), "arg", None) != "dag":
        migration.lose("code that cannot be read was given the child DAG, and now gets the parent", call)
    for function in set(functions) - seen:
        arguments = migration.program.sites.arguments(function, call)
        named = next((symbol_of(one) for one in parameters(function) if arguments.get(one.arg) is given), None)
        uses: list[ast.expr] = [*named.uses] if named else []
        for use in uses:
            outer = parent(use)
            if onward := call_given(use):
                _check_receiver(migration, use, onward, seen | {function})
            elif kept := _kept_on_self(migration, use):
                uses += [read for read in kept if read not in uses]
            elif not isinstance(outer, _HARMLESS) and not _reads_the_same(migration, outer):
                migration.lose("a function that looks at the child DAG now sees the parent", use)


def _kept_on_self(migration: Migration, use: ast.expr) -> list[ast.expr]:
    """After `self.dag = dag`, the reads of that."""
    match parent(use):
        case ast.Assign(targets=[ast.Attribute(value=owner) as target]) if self_class(owner):
            return [node for node in migration.program.flow.holders(target)[1:] if isinstance(node, ast.Attribute)]
    return []


def _reads_the_same(migration: Migration, read: ast.AST | None) -> bool:
    is_read = isinstance(read, ast.Attribute) and isinstance(read.ctx, ast.Load)
    return is_read and all(has_same(site, getattr(read, "attr", "")) for site in migration.sites)
