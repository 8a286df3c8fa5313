"""Says why a use needs the real value, and what a person could do about it."""

import ast

from dagfix.analysis.flow.holders import End, Use
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import ancestors, call_of, parent
from dagfix.rewrite.engine.wording import excerpt

USED_IN_A_TASK = "a task's code uses it"
READ_IN_THE_TASK = "read it inside the tasks that use it"
NOT_FROM_A_VARIABLE = "take it from the code, a file or an environment variable"

_IN_A_TEMPLATE = "do that in the task, or in a template that you write"


def obstacle_at(project: Project, end: End) -> Obstacle:
    if end.obstacle:
        return end.obstacle
    if project.phases.may_run_in_task(end.node) and not project.phases.parsing(end.node):
        return Obstacle.at(end.node, USED_IN_A_TASK, READ_IN_THE_TASK)
    return Obstacle.at(end.node, *_reason_and_cure(project, end))


def _reason_and_cure(project: Project, end: End) -> tuple[str, str]:
    outer = parent(end.node)
    if end.use is Use.RETURNED:
        return "it is returned to callers that cannot be found", "call the function directly"
    if end.use is Use.STORED:
        return "it is stored in an object that cannot be followed", "pass it to the operator directly"
    if end.use is Use.CHANGED:
        return "the value is changed in place", "make the change on a copy, in the task"
    if end.use is Use.ARGUMENT and end.call:
        callee = excerpt(end.call.func)
        if end.beyond and end.holder.at(end.call) not in end.beyond:
            return "a decorator gets the value", f"read it inside {callee}()"
        cure = f"call {callee}() inside a task, or {NOT_FROM_A_VARIABLE}"
        return "it is passed to a call that may need the value itself", cure
    if _is_looped_over(end.node):
        return "it decides an if or a loop", f"map a task over it with expand(), or {NOT_FROM_A_VARIABLE}"
    if end.use is Use.TESTED and not isinstance(outer, ast.BoolOp):
        return "it decides an if or a loop", f"decide in a task, or {NOT_FROM_A_VARIABLE}"
    return "Python code computes with the value", _IN_A_TEMPLATE


def _is_looped_over(node: ast.AST) -> bool:
    """Itself, or its `items()`, `split()` and their like."""
    for outer in ancestors(node):
        if isinstance(outer, ast.For | ast.comprehension):
            return node is outer.iter
        if not (isinstance(outer, ast.Attribute) or call_of(node) is outer):
            return False
        node = outer
    return False
