"""Functions that a library translates instead of calling them. They can hold no import and call no cached function."""

import ast

from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.flow.values import follow
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import ancestors, keyword, string_value, symbol_of

_COMPILERS = ("numba.", "torch.jit.", "taichi.", "triton.", "warp.", "cupyx.jit.", "cython.compile")
_THEIR_WORDS = ("numba", "jit", "taichi", "triton", "warp", "cython")


def compiled_around(project: Project, node: ast.AST) -> Function | None:
    compiled = project.fact(_compiled_functions)
    return next((one for one in ancestors(node) if isinstance(one, Function) and one in compiled), None)


def _compiled_functions(project: Project) -> set[Function]:
    found: set[Function] = set()
    for module in project.modules.values():
        if module.fact(_may_compile):
            found.update(one for one in module.functions if any(_compiles(project, by) for by in one.decorator_list))
            classes = (
                one for one in module.nodes(ast.ClassDef) if any(_compiles(project, by) for by in one.decorator_list)
            )
            found.update(method for one in classes for method in one.body if isinstance(method, Function))
            if "jit.script" in module.text:  # given a model, it compiles the layers that it holds too
                found.update(
                    one for other in project.modules.values() for one in other.functions if one.name == "forward"
                )
            given = (one for call in module.nodes(ast.Call) if _compiles(project, call) for one in call.args)
            found.update(filter(None, (defined_function(project.names, one) for one in given)))
    return found


def _may_compile(module: Module) -> bool:
    return any(word in module.text for word in _THEIR_WORDS)


def _compiles(project: Project, node: ast.expr) -> bool:
    """`njit`, `njit(cache=True)`, `njit(cache=True)(f)`, or pandas with `engine="numba"`."""
    node = follow(project.names, node)
    if isinstance(node, ast.Call):
        return string_value(keyword(node, "engine")) == "numba" or _compiles(project, node.func)
    if decorator := defined_function(project.names, node):
        calls = (part for part in ast.walk(decorator) if isinstance(part, ast.Call))
        return any(_is_a_compiler(project, call.func) for call in calls)
    return _is_a_compiler(project, node)


def _is_a_compiler(project: Project, node: ast.expr) -> bool:
    """Also where the import has a fallback."""
    symbol = symbol_of(node)
    imported = [imported_name(one) for one in (symbol.bindings if symbol else ()) if isinstance(one, ast.alias)]
    return any(name.startswith(_COMPILERS) for name in (project.names.qualified(node) or "", *imported))
