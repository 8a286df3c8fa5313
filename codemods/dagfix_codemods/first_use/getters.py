"""Writes a function that computes its value once in each process."""

from __future__ import annotations

import ast

from dagfix.analysis.python.tree import ancestors, module_of, parent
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
