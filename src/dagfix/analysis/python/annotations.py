"""Annotations, which read names without running any code that uses them."""

import ast
from collections import defaultdict

from dagfix.analysis.python.module import IDENTIFIER, Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import annotation_around, last_name, parent

_HOLDS_A_TYPE = ast.arg | Function | ast.AnnAssign | ast.Subscript | ast.Tuple | ast.BinOp | ast.List
_GENERICS = ("dict", "mapping", "list", "tuple", "sequence", "iterable", "iterator", "optional", "union")


def quoted_names(module: Module) -> dict[str, list[ast.Constant]]:
    """Names in quoted annotations, type aliases and `cast("...")`, which `Symbol.uses` does not have."""
    found = defaultdict(list)
    for node in module.nodes(ast.Constant):
        if type(node.value) is str and _is_a_type(node):
            for name in IDENTIFIER.findall(node.value):
                found[name].append(node)
    return dict(found)


def _is_a_type(node: ast.Constant) -> bool:
    outer = parent(node)
    if isinstance(outer, ast.Call):
        return last_name(outer.func) == "cast" and outer.args[:1] == [node]
    return isinstance(outer, _HOLDS_A_TYPE) and (annotation_around(node) is not None or is_in_type_alias(node))


def is_in_type_alias(node: ast.AST) -> bool:
    """As in `Frames = dict[str, "pd.DataFrame"]`."""
    outer = parent(node)
    holder = parent(outer) if isinstance(outer, ast.Tuple) else outer
    return (
        isinstance(holder, ast.Subscript)
        and last_name(holder.value).lower() in _GENERICS
        and not annotation_around(node)
    )


def postpones_annotations(module: Module) -> bool:
    futures = (statement for statement in module.nodes(ast.ImportFrom) if statement.module == "__future__")
    return any(alias.name == "annotations" for statement in futures for alias in statement.names)


def annotated_function(annotation: ast.expr) -> Function | None:
    """The function in whose signature the annotation stands."""
    owner = parent(annotation)
    while isinstance(owner, ast.arg | ast.arguments):
        owner = parent(owner)
    return owner if isinstance(owner, Function) else None
