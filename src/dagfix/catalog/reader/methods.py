"""Reads what a method does with `self`, with shared state and with XComs."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from dagfix.catalog.facts import SUPER, UNKNOWN, Method
from dagfix.catalog.reader.flow import ATTRIBUTE, ValueFlow
from dagfix.catalog.reader.syntax import Function, is_logging, is_name, is_super, last_name, own_attribute, text_of

_MUTATORS = frozenset(
    {"add", "append", "appendleft", "clear", "difference_update", "discard", "extend", "insert", "intersection_update"}
    | {"pop", "popitem", "popleft", "put", "remove", "reverse", "rotate", "setdefault", "sort", "subtract", "update"}
)
# The last is how a provider's operator link saves a URL.
_LEAVE_SELF_ALONE = frozenset({"super", "type", "isinstance", "hasattr", "__init__", "persist"})
# A handle to a service. Making it again loses nothing, unlike a count or a time.
_HANDLE = re.compile(r"(hook|client|conn|connection|session)(_?class)?$", re.IGNORECASE)


def read_method(function: Function, flow: ValueFlow) -> Method:
    """`flow` has been run on the function."""
    self = flow.self_name
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    # A second name for an attribute's value would keep the text from before rendering.
    copied = {source for home, sources in flow.stored().items() for source in sources if source != ATTRIBUTE + home}
    seen = flow.inspected() | copied
    inspects = {source.removeprefix(ATTRIBUTE) for source in seen if source.startswith(ATTRIBUTE)}
    own_calls = {name for call in calls if (name := _own_call(call, self))}
    changed = list(_changed(nodes))
    changed_attributes = _attributes_behind(changed, nodes, self)
    uses = set(_reads(function.body, self, set())) | changed_attributes | own_calls
    is_aliased = any(isinstance(node, ast.Assign) and is_name(node.value, self) for node in nodes)
    if is_aliased or _hands_on(calls, self) or UNKNOWN in inspects:
        uses.add(UNKNOWN)
        inspects.add(UNKNOWN)
    writes = {name for name in changed_attributes if not _HANDLE.search(name)} | _assigned_state(nodes, self)
    return Method(
        is_property=any(last_name(decorator).endswith("property") for decorator in function.decorator_list),
        uses=frozenset(uses),
        inspects=frozenset(inspects - own_calls),
        calls=frozenset(own_calls),
        writes=frozenset(writes),
        resets=frozenset(_resets(function, self)) & writes,
        shared_writes=frozenset(_shared_writes(function, nodes, changed, self)),
        pushes=frozenset(_xcom_key(call) for call in calls if last_name(call.func) == "xcom_push"),
        pulls=frozenset(_xcom_key(call) for call in calls if last_name(call.func) == "xcom_pull"),
    )


def _own_call(call: ast.Call, self: str | None) -> str | None:
    """The method of `self` that this calls. The chain of `__init__`s is followed elsewhere."""
    if not isinstance(call.func, ast.Attribute) or call.func.attr == "__init__":
        return None
    if is_super(call.func.value) or _names_base(call, self):
        return SUPER + call.func.attr
    return own_attribute(call.func, self)


def _names_base(call: ast.Call, self: str | None) -> bool:
    """`Base.method(self)`"""
    owner = last_name(call.func.value) if isinstance(call.func, ast.Attribute) else ""
    return owner[:1].isupper() and not owner.isupper() and bool(call.args) and is_name(call.args[0], self)


def _hands_on(calls: list[ast.Call], self: str | None) -> bool:
    for call in calls:
        name = last_name(call.func)
        if name in _LEAVE_SELF_ALONE or is_logging(call) or _names_base(call, self):
            continue
        if name in ("getattr", "setattr") and len(call.args) > 1 and text_of(call.args[1]) != UNKNOWN:
            continue
        if any(is_name(value, self) for value in [*call.args, *(keyword.value for keyword in call.keywords)]):
            return True
    return False


def _reads(block: list[ast.stmt], self: str | None, assigned: set[str]) -> Iterator[str]:
    """The attributes that a block may read before it has assigned them."""
    for statement in block:
        yield from _reads_in(statement, self, assigned)
        assigned = assigned | set(_targets(statement, self))


def _reads_in(node: ast.AST, self: str | None, assigned: set[str]) -> Iterator[str]:
    match node:
        case ast.Attribute(value=owner, attr=name, ctx=ast.Load()) if is_name(owner, self):
            yield from {name} - assigned
        case ast.Attribute(value=owner, attr=name) if is_super(owner) and name != "__init__":
            yield SUPER + name
        case ast.Call(func=ast.Name(id="getattr" | "hasattr"), args=[owner, key, *_]) if is_name(owner, self):
            yield from {text_of(key)} - assigned
    for _, value in ast.iter_fields(node):
        children = value if isinstance(value, list) else [value]
        if children and isinstance(children[0], ast.stmt):
            yield from _reads(children, self, assigned)
        else:
            for child in children:
                if isinstance(child, ast.AST):
                    yield from _reads_in(child, self, assigned)


def _targets(statement: ast.stmt, self: str | None) -> Iterator[str]:
    match statement:
        case ast.Assign(targets=targets):
            yield from _assigned([node for target in targets for node in ast.walk(target)], self)
        case ast.AnnAssign(target=target, value=ast.expr()):
            yield from _assigned([target], self)


def _assigned(nodes: list[ast.AST], self: str | None) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Attribute(value=owner, attr=name, ctx=ast.Store() | ast.Del()) if is_name(owner, self):
                yield name
            case ast.Call(func=ast.Name(id="setattr"), args=[owner, key, _]) if is_name(owner, self):
                yield text_of(key)


def _assigned_state(nodes: list[ast.AST], self: str | None) -> set[str]:
    """The attributes that are assigned anything but a handle."""
    handles = {
        id(target)
        for node in nodes
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if _is_handle(last_name(target), node.value)
    }
    return set(_assigned([node for node in nodes if id(node) not in handles], self))


def _is_handle(name: str, value: ast.expr) -> bool:
    match value:
        case ast.BoolOp(values=options):
            return _is_handle(name, options[-1])
        case ast.Call() | ast.Name() | ast.Constant(value=None):
            return bool(_HANDLE.search(name) or _HANDLE.search(last_name(value)))
    return False


def _resets(function: Function, self: str | None) -> Iterator[str]:
    read: set[str] = set()
    for statement in function.body:
        if any(isinstance(node, ast.Call) and _own_call(node, self) for node in ast.walk(statement)):
            return
        read.update(_reads_in(statement, self, set()))
        yield from set(_targets(statement, self)) - read


def _changed(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    """The objects that are changed in place."""
    for node in nodes:
        match node:
            case ast.AugAssign(target=ast.Attribute() as changed):
                yield changed
            case ast.Subscript(value=changed, ctx=ast.Store() | ast.Del()):
                yield changed
            case ast.Attribute(value=changed, ctx=ast.Store() | ast.Del()):
                yield changed
            case ast.Call(func=ast.Attribute(value=changed, attr=method)) if method in _MUTATORS:
                yield changed
            case ast.Call(func=ast.Name(id="next"), args=[changed, *_]):
                yield changed


def _root(node: ast.expr, self: str | None) -> ast.expr:
    """`self.a` for `self.a[0].b`, and `a` for `a[0].b`."""
    while isinstance(node, ast.Attribute | ast.Subscript) and not own_attribute(node, self):
        node = node.value
    return node


def _with_aliases(changed: list[ast.expr], nodes: list[ast.AST], self: str | None) -> list[ast.expr]:
    """The roots of the changed objects, and of what was assigned to the variables among them."""
    roots = [_root(node, self) for node in changed]
    names = {root.id for root in roots if isinstance(root, ast.Name)}
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in names:
                roots.append(_root(value, self))
    return roots


def _attributes_behind(changed: list[ast.expr], nodes: list[ast.AST], self: str | None) -> set[str]:
    return {name for root in _with_aliases(changed, nodes, self) if (name := own_attribute(root, self))}


def _shared_writes(function: Function, nodes: list[ast.AST], changed: list[ast.expr], self: str | None) -> set[str]:
    declared = {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    local = (bound - declared) | {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
    shared = declared & bound
    for root in _with_aliases(changed, nodes, self):
        match root:
            # `os.remove` and the like change the world, not this process.
            case ast.Name(id=name) if name not in local and name != "os":
                shared.add(name)
            case ast.Call(func=ast.Name(id="type" | "globals")):
                shared.add(ast.unparse(root))
    return {name for name in shared if not _HANDLE.search(name)}


def _xcom_key(call: ast.Call) -> str:
    key = next((keyword.value for keyword in call.keywords if keyword.arg == "key"), None)
    if key is not None:
        return text_of(key)
    if last_name(call.func) == "xcom_pull":
        return "return_value" if len(call.args) < 2 else UNKNOWN
    return text_of(call.args[0]) if call.args else UNKNOWN
