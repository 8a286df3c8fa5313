"""Keeps an `except KeyError` catching a missing Variable.

## What it does

Adds `AirflowRuntimeError` to each handler or `suppress` that catches the `KeyError` of a `Variable.get` with no
default, directly or through a helper.

## Why

On Airflow 3 a missing Variable raises `AirflowRuntimeError`, in a task and while the file is parsed. The fallback no
longer runs, and the task or the file fails.

## What it leaves

A handler that already catches `Exception`.

## Safety

The handler also catches Airflow's other failures to answer a request in that block.
"""

import ast
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import argument, last_name
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.fixes import Fix, changes, crosses_to_3, modules_with

_OLD, _NEW = ("KeyError", "LookupError"), "AirflowRuntimeError"
_ENOUGH = frozenset({_NEW, "Exception", "BaseException"})
_TITLE = "Catch the error of a missing Variable"


def find(project: Project) -> Iterator[Change | Skip]:
    modules = modules_with(project, *_OLD) if crosses_to_3(project) else []
    caught = (fix for module in modules for block in module.nodes(ast.Try) for fix in _caught(project, block))
    suppressed = (fix for module in modules for block in module.nodes(ast.With) for fix in _suppressed(project, block))
    return changes(project, (*caught, *suppressed))


def _suppressed(project: Project, block: ast.With) -> Iterator[Fix]:
    for call in (item.context_expr for item in block.items):
        if isinstance(call, ast.Call) and project.names.qualified(call.func) == "contextlib.suppress":
            kinds = set(map(last_name, call.args))
            if kinds.isdisjoint(_ENOUGH) and not kinds.isdisjoint(_OLD) and _reads_a_variable(project, block.body):
                yield Fix(call, _TITLE, partial(_also_catch, call))


def _caught(project: Project, block: ast.Try) -> Iterator[Fix]:
    for handler in block.handlers:
        caught = [last_name(kind) for kind in getattr(handler.type, "elts", [handler.type]) if kind]
        if handler.type is None or not _ENOUGH.isdisjoint(caught):
            return
        if not set(_OLD).isdisjoint(caught):
            if _reads_a_variable(project, block.body):
                yield Fix(handler, _TITLE, partial(_also_catch, handler.type))
            return


def _reads_a_variable(project: Project, body: list[ast.stmt]) -> bool:
    pending: list[ast.AST] = [*body]
    for code in pending:
        for call in (node for node in ast.walk(code) if isinstance(node, ast.Call)):
            if airflow_name(project.names, call.func) == "Variable.get" and not argument(
                call, 1, "default_var", "default"
            ):
                return True
            pending += [one for one in project.fact(FlowGraph).sites.targets(call) if one not in pending]
    return False


def _also_catch(caught: ast.expr, editor: Editor) -> None:
    error = editor.need(caught, "airflow.sdk.exceptions", _NEW)
    if isinstance(caught, ast.Tuple | ast.Call):
        editor.add_item(caught, error)
    else:
        editor.replace(caught, build.template("({old}, {new})", old=editor.keep(caught), new=error))
