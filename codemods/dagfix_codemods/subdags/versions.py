"""The oldest Airflow that the new code has to run on."""

import ast

from dagfix.analysis.airflow.api import builds_dag
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import keyword

Version = tuple[int, int]


def oldest_version(project: Project) -> Version:
    """The target; without one, the oldest that has all that the project already uses."""
    if project.target:
        return project.target
    calls = (call for module in project.loaded_modules for call in module.nodes(ast.Call))
    has_schedule = any(keyword(call, "schedule") and builds_dag(project.names, call.func) for call in calls)
    return max(project.workspace.oldest_possible, (2, 4) if has_schedule else (1, 10))
