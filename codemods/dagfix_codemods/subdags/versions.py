"""The oldest Airflow that the new code has to run on."""

import ast

from dagfix.analysis.airflow_api import builds_dag
from dagfix.analysis.project import Project
from dagfix.analysis.tree import keyword

Version = tuple[int, int]

_NEW_MODULES = {
    **dict.fromkeys(["airflow.operators.subdag", "airflow.utils.task_group", "airflow.decorators"], (2, 0)),
    "airflow.operators.empty": (2, 3),
    "airflow.datasets": (2, 4),
}


def oldest_version(project: Project) -> Version:
    """The target; without one, the oldest that has all that the project already uses."""
    if project.target:
        return project.target
    found = [(1, 10)]
    for module in project.loaded_modules:
        imports = (statement for statement in module.tree.body if isinstance(statement, ast.ImportFrom))
        found += [_NEW_MODULES.get(statement.module or "", (1, 10)) for statement in imports]
        scheduled = (call for call in module.nodes(ast.Call) if keyword(call, "schedule"))
        found += [(2, 4) for call in scheduled if builds_dag(project.names, call.func)]
    return max(found)
