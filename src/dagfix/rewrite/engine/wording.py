"""Phrases that several codemods use."""

import ast

from dagfix.analysis.project import Project
from dagfix.words import counted


def dag_files(count: int) -> str:
    return counted(count, "DAG file")


def excerpt(node: ast.AST) -> str:
    """A call without its arguments, which may hold a secret."""
    if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        return f"class {node.name}" if isinstance(node, ast.ClassDef) else f"def {node.name}"
    return f"{ast.unparse(node.func)}(...)" if isinstance(node, ast.Call) else ast.unparse(node).partition("\n")[0][:60]


def quoted(project: Project, node: ast.AST) -> str:
    """With its file but not its line, which an earlier change may have moved."""
    return f"`{excerpt(node)}` in {project.file(node)}"
