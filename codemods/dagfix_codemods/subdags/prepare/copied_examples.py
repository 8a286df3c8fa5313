"""A copy of one of Airflow's examples still imports its factory from Airflow, and not from the copy beside it."""

import ast

from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import keyword, module_of, span, statement_of, symbol_of, text_of
from dagfix.rewrite.engine.change import Change, Edit
from dagfix.rewrite.engine.codemod import change_at

_EXAMPLES = "airflow.example_dags."


def import_own_copy(project: Project, operator: ast.Call) -> Change | None:
    given = keyword(operator, "subdag")
    symbol = symbol_of(given.func) if isinstance(given, ast.Call) else None
    alias = symbol.bindings[0] if symbol else None
    statement = statement_of(alias) if isinstance(alias, ast.alias) else None
    if not isinstance(statement, ast.ImportFrom) or not (statement.module or "").startswith(_EXAMPLES):
        return None
    path, dotted = module_of(statement).path, (statement.module or "").removeprefix(_EXAMPLES)
    copies = project.names.locator.find(path, dotted, frozenset(name.name for name in statement.names))
    if len(copies) != 1 or copies[0].root not in map(str, project.layout.import_roots):
        return None
    start = span(statement)[0] + text_of(statement).index(_EXAMPLES)
    return change_at(
        statement,
        dotted,
        "Import the SubDAG's factory from the project's copy, which can be changed",
        edits=(Edit(path, start, start + len(_EXAMPLES), ""),),
        caveat="the project's copy of the example's factory, which may differ, runs in place of Airflow's own",
    )
