"""Phrases that several codemods use."""

import ast

from dagfix.words import counted


def dag_files(count: int) -> str:
    return counted(count, "DAG file")


def excerpt(node: ast.AST) -> str:
    """A call without its arguments, which may hold a secret."""
    return f"{ast.unparse(node.func)}(...)" if isinstance(node, ast.Call) else ast.unparse(node).partition("\n")[0][:60]
