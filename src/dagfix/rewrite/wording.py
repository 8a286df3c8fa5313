"""Phrases that several codemods use."""

import ast


def dag_files(count: int) -> str:
    return "1 DAG file" if count == 1 else f"{count} DAG files"


def excerpt(node: ast.AST) -> str:
    """A call without its arguments, which may hold a secret."""
    return f"{ast.unparse(node.func)}(...)" if isinstance(node, ast.Call) else ast.unparse(node).partition("\n")[0][:60]
