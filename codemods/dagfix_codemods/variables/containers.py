"""The ways of putting a value into a dict or a list, and of taking it out, that do not look at it."""

import ast

from dagfix.analysis.flow.values import constant
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.tree import call_of, parent
from dagfix_codemods.variables.carrier import ANY, Carrier, Step

_COPIES = ("dict", "list", "tuple", "copy.copy", "copy.deepcopy")


def contained(names: Names, node: ast.expr, carrier: Carrier) -> Step | None:
    """One step into or out of a dict or a list."""
    outer = parent(node)
    if isinstance(outer, ast.IfExp) and node is not outer.test:
        return outer, carrier
    if isinstance(outer, ast.Call) and outer.args[1:] == [node] and names.qualified(outer.func) == "typing.cast":
        return outer, carrier
    if isinstance(outer, ast.Dict) and node in outer.values:
        key = outer.keys[outer.values.index(node)]
        return outer, carrier.inside(key_of(names, key)) if key else carrier
    if isinstance(outer, ast.List | ast.Tuple) or (isinstance(outer, ast.ListComp) and node is outer.elt):
        return outer, carrier.inside(ANY)
    if isinstance(outer, ast.DictComp) and node is outer.value:
        return outer, carrier.inside(ANY)
    call = parent(outer) if isinstance(outer, ast.keyword) else None
    if isinstance(outer, ast.keyword) and isinstance(call, ast.Call) and names.qualified(call.func) == "dict":
        return call, carrier.inside(outer.arg) if outer.arg else carrier
    return _container_step(names, node, carrier) if carrier.path else None


def _container_step(names: Names, node: ast.expr, carrier: Carrier) -> Step | None:
    outer = parent(node)
    if isinstance(outer, ast.BinOp | ast.BoolOp) and isinstance(outer.op, ast.Add | ast.BitOr | ast.Or):
        return outer, carrier
    if isinstance(outer, ast.Starred) and isinstance(display := parent(outer), ast.List | ast.Tuple):
        return display, carrier
    if isinstance(outer, ast.Call) and outer.args[:1] == [node] and names.qualified(outer.func) in _COPIES:
        return outer, carrier
    if isinstance(outer, ast.Attribute) and outer.attr in ("copy", "values") and (call := call_of(outer)):
        return call, carrier if outer.attr == "copy" else carrier.opened().inside(ANY)
    taken, key = _item_taken(names, node)
    return (taken, carrier.opened()) if taken and carrier.may_be_under(key) else None


def _item_taken(names: Names, node: ast.expr) -> tuple[ast.expr | None, object]:
    outer = parent(node)
    if isinstance(outer, ast.Subscript) and outer.value is node and not isinstance(outer.slice, ast.Slice):
        return outer if isinstance(outer.ctx, ast.Load) else None, key_of(names, outer.slice)
    if isinstance(outer, ast.Attribute) and outer.attr in ("get", "pop") and (call := call_of(outer)) and call.args:
        return call, key_of(names, call.args[0])
    return None, ANY


def key_of(names: Names, node: ast.expr) -> object:
    value = constant(names, node)
    return value if isinstance(value, str) else ANY


def loop_variable(node: ast.expr, carrier: Carrier) -> ast.expr | None:
    """What gets the item that holds the value, in a loop over the list or over the dict's `items()`."""
    outer = parent(node)
    pairs = call_of(outer) if isinstance(outer, ast.Attribute) and outer.attr == "items" else None
    loop = _loop_over(pairs or node)
    if loop is None or not carrier.path:
        return None
    if pairs is None:
        return loop.target if carrier.path[0] is ANY else None
    return loop.target.elts[1] if isinstance(loop.target, ast.Tuple) and len(loop.target.elts) == 2 else None


def _loop_over(node: ast.expr) -> ast.For | ast.comprehension | None:
    outer = parent(node)
    return outer if isinstance(outer, ast.For | ast.comprehension) and outer.iter is node else None


def leaves_value_alone(names: Names, node: ast.expr, carrier: Carrier) -> bool:
    """Of a container: its keys or another item are read, or something is put in."""
    outer = parent(node)
    if isinstance(outer, ast.Subscript) and not isinstance(outer.ctx, ast.Load):
        return not isinstance(parent(outer), ast.AugAssign)
    if getattr(outer, "test", None) is node or isinstance(outer, ast.UnaryOp) or is_none_test(outer):
        return True
    if _loop_over(node):
        return carrier.path[0] is not ANY
    is_adding = isinstance(outer, ast.Attribute) and outer.attr in ("update", "append", "extend", "insert", "keys")
    return is_adding or _item_taken(names, node)[0] is not None


def is_none_test(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Compare) and ast.unparse(node).endswith((" is None", " is not None"))
