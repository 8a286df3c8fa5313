"""Says in the code that a name now gives a template, where its next user may not see that."""

import ast
from collections.abc import Collection, Iterable

from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import function_around, module_of, parent, statement_of, symbol_of
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.edit.lines import comments_above, stands_alone
from dagfix_codemods.first_use.plan import Deferred

HOLDS = "# Holds Jinja: only a field that Airflow renders gets the real value."
RETURNS = "# Returns Jinja: only a field that Airflow renders gets the real value."


def label_shared(editor: Editor, holders: Collection[ast.AST], deferred: Iterable[Deferred]) -> None:
    """The constants and functions that other files can import, and a constant that has a getter beside it."""
    planned = {one.constant.symbol: one for one in deferred}
    labels: dict[ast.stmt, str] = {}
    for node in holders:
        is_returned = isinstance(parent(node), ast.Return)
        named = (
            function_around(node)
            if is_returned
            else node
            if isinstance(parent(node), ast.Assign | ast.AnnAssign)
            else None
        )
        symbol = symbol_of(named) if named and not isinstance(getattr(named, "ctx", None), ast.Load) else None
        if named is None or symbol is None or symbol.scope.unit.outer:
            continue
        one = planned.get(symbol)
        has_getter = one is not None and not one.is_dead and not one.home
        if (one is None or one.stays) and (has_getter or _is_shared(editor.project, symbol)):
            labels[statement_of(named)] = RETURNS if isinstance(named, Function) else HOLDS
    for statement, text in sorted(labels.items(), key=lambda pair: (module_of(pair[0]).path, pair[0].lineno)):
        if stands_alone(statement) and text not in comments_above(statement):
            editor.insert_above(statement, build.comment(text))


def _is_shared(project: Project, symbol: Symbol) -> bool:
    return symbol.module.path not in project.dag_files or bool(project.names.takers(symbol))
