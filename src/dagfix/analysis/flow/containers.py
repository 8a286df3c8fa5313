"""The flow graph's edges into and out of dicts, lists and tuples."""

import ast
from collections.abc import Iterator

from dagfix.analysis.flow.holders import ENTRY, ITEM, End, Holder, Key, Step, Use
from dagfix.analysis.flow.values import constant
from dagfix.analysis.python.names import Names
from dagfix.analysis.python.tree import call_of, parent

COPIERS = ("dict", "collections.OrderedDict", "copy.copy", "copy.deepcopy", "types.MappingProxyType")

_LISTERS = ("list", "tuple", "reversed", "iter", "itertools.chain")
_BLIND_FUNCTIONS = ("len", "bool", "isinstance", "type", "id")
_BLIND_METHODS = ("update", "append", "extend", "insert", "add", "keys", "clear")


def key_of(names: Names, node: ast.expr) -> Key:
    value = constant(names, node)
    return value if isinstance(value, str) or (type(value) is int and value >= 0) else ENTRY


def entry_of(names: Names, key: ast.expr) -> Key:
    """Where `container[key] = value` or `{key: value}` puts the value."""
    found = key_of(names, key)
    return found if isinstance(found, str) else ENTRY


def into_display(names: Names, holder: Holder) -> Holder | None:
    """The dict, list or tuple that is written around the node."""
    node, outer = holder.node, parent(holder.node)
    match outer:
        case ast.Dict(keys=keys, values=values) if node in values:
            key = keys[values.index(node)]
            return holder.inside(outer, entry_of(names, key)) if key else None
        case ast.Tuple(elts=items) if not any(isinstance(item, ast.Starred) for item in items):
            return holder.inside(outer, [*ast.iter_child_nodes(outer)].index(node))
        case ast.List() | ast.Tuple() | ast.Set() | ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            return holder.inside(outer, ITEM)
        case ast.DictComp(value=value) if node is value:
            return holder.inside(outer, ENTRY)
        case ast.keyword(arg=str(name)) if isinstance(call := parent(outer), ast.Call):
            return holder.inside(call, name) if names.qualified(call.func) in COPIERS else None
    return None


def from_container(names: Names, holder: Holder) -> list[Step] | None:
    """Of a container that holds the value. None if the use is none of a container's own."""
    node, outer = holder.node, parent(holder.node)
    match outer:
        case ast.Dict(values=values) if node in values:
            return [holder.at(outer)]
        case ast.BinOp(op=ast.Add() | ast.BitOr() | ast.Mult()):
            return [_reordered(holder, outer)]
        case ast.Starred() if isinstance(display := parent(outer), ast.List | ast.Tuple | ast.Set):
            return [item.inside(display, ITEM) for item in items_of(holder)]
        case ast.Subscript(value=owner, slice=key) if owner is node:
            if isinstance(key, ast.Slice):
                return [_reordered(holder, outer)] if is_read(outer) else []
            return [holder.opened(outer)] if is_read(outer) and holder.may_be_under(key_of(names, key)) else []
        case ast.For(target=target) | ast.comprehension(target=target) if node is outer.iter:
            return [item.at(target) for item in items_of(holder)]
        case ast.Attribute(attr=name) if call := call_of(outer):
            return _from_method(names, holder, name, call)
        case ast.Call(func=callee, args=given) if node in given:
            return _from_function(holder, names.qualified(callee) or "", outer)
        case ast.keyword(arg=None) if isinstance(taker := parent(outer), ast.Call):
            return [holder.at(taker)] if names.qualified(taker.func) in COPIERS else None
        case ast.Starred() if not items_of(holder):
            return []
        case ast.Compare(ops=[ast.In() | ast.NotIn()]) if node is not outer.left and isinstance(holder.path[0], str):
            return []
    return None


def is_read(node: ast.Subscript | ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Load) or getattr(parent(node), "op", None) is not None


def items_of(holder: Holder) -> list[Holder]:
    """What a loop over the container gets. Over a dict, that is only its keys; `ENTRY` may be a list's item too."""
    return [] if isinstance(holder.path[0], str) else [holder.opened(holder.node)]


def unpacked(holder: Holder, targets: list[ast.expr]) -> Iterator[Step]:
    """`a, b = ...`"""
    if not holder.path:
        yield End(Use.OPENED, holder, results=tuple(targets))
        return
    is_aligned = not any(isinstance(target, ast.Starred) for target in targets)
    for position, target in enumerate(targets):
        for item in items_of(holder):
            if isinstance(target, ast.Starred):
                yield item.inside(target.value, ITEM)
            elif holder.may_be_under(position if is_aligned else ITEM):
                yield item.at(target)


def _reordered(holder: Holder, node: ast.AST) -> Holder:
    return holder.opened(node).inside(node, ITEM) if isinstance(holder.path[0], int) else holder.at(node)


def _from_method(names: Names, holder: Holder, name: str, call: ast.Call) -> list[Step] | None:
    if name in ("get", "pop", "setdefault"):
        key = key_of(names, call.args[0]) if call.args else ITEM
        return [holder.opened(call)] if holder.may_be_under(key) else []
    if name == "copy":
        return [holder.at(call)]
    if name in ("values", "items"):
        return [holder.opened(call).inside(call, *((ITEM,) if name == "values" else (ITEM, 1)))]
    return [] if name in _BLIND_METHODS else None


def _from_function(holder: Holder, name: str, call: ast.Call) -> list[Step] | None:
    items = items_of(holder)
    if name in COPIERS:
        is_pairs = not name.startswith("copy.") and holder.path[:2] == (ITEM, 1)
        is_other = not name.startswith("copy.") and (holder.path[0] is ITEM or isinstance(holder.path[0], int))
        return (
            [Holder(call, (ENTRY, *holder.path[2:]), holder.calls)]
            if is_pairs
            else None
            if is_other
            else [holder.at(call)]
        )
    if name in _LISTERS:
        return [item.inside(call, ITEM) for item in items]
    if name == "enumerate" or (name == "zip" and not any(isinstance(given, ast.Starred) for given in call.args)):
        position = 1 if name == "enumerate" else list[ast.AST](call.args).index(holder.node)
        return [item.inside(call, ITEM, position) for item in items]
    return [] if name in _BLIND_FUNCTIONS else None


def put_by_method(holder: Holder, call: ast.Call, name: str | None) -> Holder | None:
    """The container that `append`, `update` and their like put an argument into."""
    if not isinstance(call.func, ast.Attribute):
        return None
    container, is_last = call.func.value, call.args[-1:] == [holder.node]
    match call.func.attr, len(call.args):
        case ("append" | "add", 1) | ("insert", 2) if is_last:
            return holder.inside(container, ITEM)
        case "setdefault", 2 if is_last:
            return holder.inside(container, ENTRY)
        case "update", _ if name:
            return holder.inside(container, name)
        case "extend", 1 if holder.path:
            return _reordered(holder, container)
        case "update", _ if holder.path and (holder.path[0] is ENTRY or isinstance(holder.path[0], str)):
            return holder.at(container)
    return None
