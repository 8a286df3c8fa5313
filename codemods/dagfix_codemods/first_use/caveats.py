"""What a person should weigh before a value is made on first use."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from dagfix.analysis.airflow.masking import masking_lost
from dagfix.analysis.airflow.outside_tasks import OutsideTasks
from dagfix.analysis.flow.constants import Constant, survey_of
from dagfix.analysis.flow.staleness import Conflict, Staleness
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import function_around
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.wording import excerpt, quoted


def caveat_of(
    project: Project, constant: Constant, references: Sequence[ast.expr], home: Function | None
) -> str | None:
    """With a `home`, the value is made at the top of that function, before all that it does."""
    survey, name = survey_of(project, constant), constant.symbol.name
    if survey.doubt:
        return f"`{excerpt(survey.doubt)}` would run only in the tasks that use {name}; it may have other effects"
    if not references:
        return None
    for reference in references if home is None else [home.body[0]]:
        function = function_around(reference)
        if isinstance(function, ast.AsyncFunctionDef) and (survey.work or survey.reads) and home is None:
            return f"{name} would first be made inside the coroutine {function.name}(), and block its event loop"
        if handover := project.fact(OutsideTasks).handover(reference):
            return f"{name} may first be made {handover.runs}, through {quoted(project, handover.node)}"
    if lost := masking_lost(project, survey.reads, constant.statement):
        return lost
    conflict = project.fact(Staleness).conflict(survey, constant.statement, references, [home] if home else [])
    return stale(project, name, conflict) if conflict else None


def with_own_answer(change: Change) -> Change:
    """An answer holds for all changes with one subject, so a decision must not share that of a default change."""
    return replace(change, subject=f"{change.subject} (a decision)") if change.caveat else change


def stale(project: Project, name: str, conflict: Conflict) -> str:
    if conflict.change is None:
        return f"{name} would take `{excerpt(conflict.read)}` at its first use, not when the task starts"
    change = quoted(project, conflict.change)
    return f"{name} may now be made after {change}, which can change what `{excerpt(conflict.read)}` gives"
