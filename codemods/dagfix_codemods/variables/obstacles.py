"""Says why a use needs the real value, and what a person could do about it."""

import ast

from dagfix.analysis.airflow.api import is_task_decorator
from dagfix.analysis.flow.holders import End, Use
from dagfix.analysis.libraries.heavy import words
from dagfix.analysis.libraries.rendered import OBJECT_LIBRARIES
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import ancestors, call_of, parent
from dagfix.rewrite.engine.wording import excerpt

USED_IN_A_TASK = "a task's code uses it"
READ_IN_THE_TASK = "read it inside the tasks that use it"
NOT_FROM_A_VARIABLE = "take it from the code, a file or an environment variable"

_CONVERSIONS = words("int float bool len range list set sorted enumerate json.loads ast.literal_eval pathlib.Path")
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
    if end.use is Use.STORED and _sets_the_environment(project, end.node):
        return "it is put into os.environ", "set that inside the tasks that need it, or in the deployment"
    if end.use is Use.STORED:
        return "it is stored in an object that cannot be followed", "pass it to the operator directly"
    if end.use is Use.CHANGED:
        return "the value is changed in place", "make the change on a copy, in the task"
    if _is_looped_over(project, end.node):
        return "it decides an if or a loop", f"map a task over it with expand(), or {NOT_FROM_A_VARIABLE}"
    if end.use is Use.ARGUMENT and end.call:
        return _of_argument(project, end, end.call)
    if end.use is Use.TESTED and not isinstance(outer, ast.BoolOp):
        return "it decides an if or a loop", f"decide in a task, or {NOT_FROM_A_VARIABLE}"
    return "Python code computes with the value", _IN_A_TEMPLATE


def _of_argument(project: Project, end: End, call: ast.Call) -> tuple[str, str]:
    dotted = project.names.qualified(call.func) or ""
    if end.beyond and end.holder.at(call) not in end.beyond:
        return "a decorator gets the value", f"read it inside {excerpt(call.func)}()"
    if dotted.startswith(OBJECT_LIBRARIES):
        return "it is inside an object that the operator does not render", NOT_FROM_A_VARIABLE
    if is_task_decorator(project.names, call.func):
        return "it is an option of a task's decorator", f"read it inside that task, or {NOT_FROM_A_VARIABLE}"
    if dotted.startswith("airflow.") and dotted.endswith((".Dataset", ".Asset")):
        return "it names a dataset, which the scheduler needs", NOT_FROM_A_VARIABLE
    if dotted in _CONVERSIONS:
        return "Python code computes with the value", f"do that in a task, or {NOT_FROM_A_VARIABLE}"
    cure = f"make that call inside a task, or {NOT_FROM_A_VARIABLE}"
    return "it is passed to a call that may need the value itself", cure


def _sets_the_environment(project: Project, node: ast.AST) -> bool:
    owner = node.value if isinstance(node, ast.Subscript) else None
    return owner is not None and project.names.qualified(owner) == "os.environ"


def _is_looped_over(project: Project, node: ast.AST) -> bool:
    """Itself, or its `items()`, `split()`, `range(int(...))` and their like."""
    for outer in ancestors(node):
        if isinstance(outer, ast.For | ast.comprehension):
            return node is outer.iter
        is_converted = isinstance(outer, ast.Call) and project.names.qualified(outer.func) in _CONVERSIONS
        if not (is_converted or isinstance(outer, ast.Attribute) or call_of(node) is outer):
            return False
        node = outer
    return False
