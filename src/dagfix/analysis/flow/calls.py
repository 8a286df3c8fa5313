"""Which function a call reaches, and which parameter an argument becomes."""

import ast

from dagfix.analysis.python.names import Names
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import parent


def defined_function(names: Names, node: ast.AST) -> Function | None:
    """The project's `def` that a name or `module.name` surely is."""
    symbol = names.definition(node)
    only = symbol.bindings[0] if symbol and len(symbol.bindings) == 1 else None
    return only if isinstance(only, Function) else None


def call_given(value: ast.AST) -> ast.Call | None:
    """The call of which the expression is a whole argument."""
    outer = parent(value)
    call = parent(outer) if isinstance(outer, ast.keyword) and outer.arg else outer
    return call if isinstance(call, ast.Call) and call.func is not value else None


def bind(function: Function, call: ast.Call) -> dict[str, ast.expr]:
    """The argument that each named parameter is seen to get. Defaults and `*` or `**` arguments are not in it."""
    positional = [*function.args.posonlyargs, *function.args.args]
    bound = {}
    for parameter, value in zip(positional, call.args, strict=False):
        if isinstance(value, ast.Starred):
            break
        bound[parameter.arg] = value
    by_name = {parameter.arg for parameter in (*function.args.args, *function.args.kwonlyargs)}
    return bound | {given.arg: given.value for given in call.keywords if given.arg and given.arg in by_name}


def parameters(function: Function) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def defaults(function: Function) -> dict[str, ast.expr]:
    positional = [*function.args.posonlyargs, *function.args.args]
    pairs = [
        *zip(reversed(positional), reversed(function.args.defaults), strict=False),
        *zip(function.args.kwonlyargs, function.args.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if default}
