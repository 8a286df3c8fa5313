"""Finds the SubDagOperator calls. This is all that a project without any pays for."""

import ast

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import call_of, keyword, last_name, symbol_of

OPERATOR = "SubDagOperator"


def operator_calls(project: Project) -> list[ast.Call]:
    """Of Airflow's class, and of the project's subclasses."""
    calls = {call: None for module in project.modules.values() for call in module.fact(_candidates)}
    heirs = [
        one for module in project.modules.values() if OPERATOR in module.text for one in module.nodes(ast.ClassDef)
    ]
    for symbol in filter(None, map(symbol_of, heirs)):
        calls.update(dict.fromkeys(filter(None, map(call_of, project.names.references(symbol)))))
    return sorted((call for call in calls if _builds_operator(project, call)), key=lambda call: call.lineno)


def is_airflows_own(project: Project, call: ast.Call) -> bool:
    return airflow_name(project.names, call.func) == OPERATOR


def _builds_operator(project: Project, call: ast.Call) -> bool:
    profile = project.classes.definition(call.func) and project.classes.profile(call.func)
    return OPERATOR in profile.lineage if profile else is_airflows_own(project, call)


def _candidates(module: Module) -> list[ast.Call]:
    if "ubDag" not in module.text and "subdag" not in module.text:
        return []
    renamed = {alias.asname for alias in module.nodes(ast.alias) if alias.name == OPERATOR}
    calls = module.nodes(ast.Call)
    return [
        call
        for call in calls
        if keyword(call, "subdag") or "SubDag" in (name := last_name(call.func)) or name in renamed
    ]
