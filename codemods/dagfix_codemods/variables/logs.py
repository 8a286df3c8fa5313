"""A value that is logged while the DAG is parsed: the DAG is the same if the log shows a template instead."""

import ast
from itertools import takewhile

from dagfix.analysis.flow.values import follow
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import ancestors, last_name, statement_of
from dagfix.catalog.loggers import LOG_METHODS


def log_line_showing(project: Project, node: ast.AST) -> ast.Call | None:
    """The `print` or log call that has the node as an argument, or in an f-string that is one."""
    statement = statement_of(node)
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or call is node or not _only_logs(project, call):
        return None
    between = takewhile(lambda outer: outer is not call, ancestors(node))
    is_shown = all(isinstance(outer, ast.FormattedValue | ast.JoinedStr) for outer in between)
    return call if is_shown and not project.phases.may_run_in_task(call) else None


def _only_logs(project: Project, call: ast.Call) -> bool:
    if not isinstance(call.func, ast.Attribute):
        return project.names.qualified(call.func) == "print" and not call.keywords
    logger = follow(project.names, call.func.value)
    source = project.names.qualified(logger.func if isinstance(logger, ast.Call) else logger)
    return last_name(call.func) in LOG_METHODS and source in ("logging", "logging.getLogger")
