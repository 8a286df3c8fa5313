"""How Airflow's own entry points are spelt, in any version."""

import ast

from dagfix.analysis.python.names import Names
from dagfix.analysis.python.scopes import Function


def airflow_name(names: Names, node: ast.AST) -> str:
    """A dotted name within Airflow, less its modules: `Variable.get`, `DAG`, `task.branch`. Empty for any other."""
    dotted = names.qualified(node)
    if not dotted or not dotted.startswith("airflow."):
        return ""
    parts = dotted.split(".")
    for position, part in enumerate(parts):
        if part[0].isupper() or (part in _DECORATORS and parts[position - 1] in _DECORATOR_HOMES):
            return ".".join(parts[position:])
    return parts[-1]


_DECORATORS = frozenset({"task", "task_group", "setup", "teardown", "asset"})
CONDITIONS = ("task.run_if", "task.skip_if")
_DECORATOR_HOMES = frozenset({"decorators", "sdk", "python"})


def decorator_name(names: Names, decorator: ast.expr) -> str:
    """As `airflow_name`, with or without the parentheses. `@dag.task` counts as `task`."""
    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
    if isinstance(callee, ast.Attribute) and callee.attr == "task" and not names.qualified(callee):
        return "task"
    return airflow_name(names, callee)


def is_task_decorator(names: Names, decorator: ast.expr) -> bool:
    return decorator_name(names, decorator).partition(".")[0] in ("task", "setup", "teardown", "asset")


def task_decorator(names: Names, function: Function) -> ast.expr | None:
    makers = (found for found in function.decorator_list if decorator_name(names, found) not in CONDITIONS)
    return next((decorator for decorator in makers if is_task_decorator(names, decorator)), None)


def builds_dag(names: Names, callee: ast.expr) -> bool:
    """`DAG`, or the `dag` decorator."""
    return airflow_name(names, callee) in ("DAG", "dag")
