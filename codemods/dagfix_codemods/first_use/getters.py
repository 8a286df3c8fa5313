"""Writes a function that computes its value once in each process."""

from __future__ import annotations

import ast

from dagfix.analysis.flow.compiled import compiled_around
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import ancestors, module_of, parent, span
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.editor import Editor


def cached_function(
    editor: Editor, near: ast.AST, name: str, *body: build.Statement, annotation: build.Operand | None = None
) -> build.Block:
    if editor.project.workspace.styles.of(module_of(near).path).wants_docstrings:
        body = (build.docstring("Compute the value once, on first use."), *body)
    return build.function(name, *body, decorators=[cache_decorator(editor, near)], annotation=annotation)


def cache_decorator(editor: Editor, near: ast.AST) -> build.Expression:
    """Airflow 2.10 still ran on Python 3.8, which has no `functools.cache`."""
    python = editor.project.workspace.styles.of(module_of(near).path).python
    if editor.project.at_least((2, 11)) or (python and python >= (3, 9)):
        return editor.need(near, "functools", "cache")
    return build.call(editor.need(near, "functools", "lru_cache"), maxsize=build.literal(None))


def top_statement(node: ast.AST) -> ast.stmt:
    """The statement of the file's own body that holds the node."""
    return next(
        one for one in (node, *ancestors(node)) if isinstance(one, ast.stmt) and isinstance(parent(one), ast.Module)
    )


def obstacle_to_getter(project: Project, node: ast.AST) -> Obstacle | None:
    """Why a call cannot be written in the node's place."""
    for outer in ancestors(node):
        if isinstance(outer, ast.pattern):
            return Obstacle.at(node, "a match pattern names it", "compare it in an `if`")
        if isinstance(outer, ast.FormattedValue) and _prints_its_expression(outer):
            return Obstacle.at(node, "an f-string prints its name", "write the label out")
    if compiled_around(project, node):
        return Obstacle.at(node, "a function that a library compiles names it", "pass it as an argument")
    return None


def _prints_its_expression(field: ast.FormattedValue) -> bool:
    end = span(field.value)[1]
    return module_of(field).text[end : end + 20].lstrip(" )").startswith("=")
