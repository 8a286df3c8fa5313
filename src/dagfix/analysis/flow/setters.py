"""Attributes that a parse sets more than once, such as the `tenant` of a settings module, class or object."""

import ast
from collections.abc import Iterator

from dagfix.analysis.flow.callsites import CallSites, self_class
from dagfix.analysis.flow.values import is_mutating_method
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import function_around, parent


def setters_of(project: Project, attribute: str) -> Iterator[ast.Attribute]:
    """Where a parse sets or fills any `.attribute`. A constructor only gives its new object the first value."""
    for node in project.fact(CallSites).attributes(attribute):
        outer = parent(node)
        is_filled = isinstance(outer, ast.Subscript) and outer.value is node and not isinstance(outer.ctx, ast.Load)
        is_changed = is_filled or (isinstance(outer, ast.Attribute) and is_mutating_method(outer))
        if (is_changed or not isinstance(node.ctx, ast.Load)) and project.phases.parsing(node):
            function = function_around(node)
            if not (function and function.name in ("__init__", "__post_init__") and self_class(node.value)):
                yield node
