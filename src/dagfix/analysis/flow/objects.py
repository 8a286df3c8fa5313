"""The flow graph's edges through the project's own classes: attributes, methods and records."""

import ast
from collections.abc import Iterator
from functools import cache

from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.containers import is_read
from dagfix.analysis.flow.holders import Attribute, End, Holder, Step, Use
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import annotation_around, call_of, function_around, last_name, module_of, parent

_BLIND_BASES = ("object", "ABC", "Generic", "Protocol", "NamedTuple", "LoggingMixin")


def has_decorator(definition: Function | ast.ClassDef, *names: str) -> bool:
    return any(last_name(getattr(found, "func", found)) in names for found in definition.decorator_list)


def is_property(function: Function) -> bool:
    return has_decorator(function, "property", "cached_property")


class Objects:
    def __init__(self, sites: CallSites) -> None:
        self._sites = sites
        self._methods = cache(self._find_methods)
        self._is_closed = cache(self._runs_only_own_code)

    def record_fields(self, owner: ast.ClassDef) -> list[str] | None:
        """In the order of the constructor that a dataclass or a named tuple gets."""
        is_record = has_decorator(owner, "dataclass") or "NamedTuple" in map(last_name, owner.bases)
        if not is_record or not self._is_closed(owner) or self._sites.constructor(owner):
            return None
        members = (member for base in reversed(self._sites.lineage(owner)) for member in base.body)
        declared = [member for member in members if isinstance(member, ast.AnnAssign)]
        if any(
            word in ast.dump(member) for member in declared for word in ("InitVar", "ClassVar", "KW_ONLY", "'init'")
        ):
            return None
        return list(dict.fromkeys(last_name(member.target) for member in declared))

    def made(self, holder: Holder, call: ast.Call, key: Attribute) -> Iterator[Step]:
        """The holder's value is that attribute of what the call makes, from its constructor on."""
        instance = holder.inside(call, key._replace(of_class=False))
        yield instance
        for name in ("__init__", "__post_init__") if key.owner else ():
            yield from self._as_self(instance, self._methods(key.owner, name)[:1], call)
        yield from self.shown_to_library(instance)

    def shown_to_library(self, holder: Holder) -> Iterator[Step]:
        """A library's base class or decorator may read any attribute, and call any method."""
        key = holder.path[0]
        if isinstance(key, Attribute) and key.owner and not self._is_closed(key.owner):
            yield End(Use.STORED, holder.opened(holder.node), key.name)
            members = (member for base in self._sites.lineage(key.owner) for member in base.body)
            yield from self._as_self(holder, [member for member in members if isinstance(member, Function)], None)

    def onward(self, holder: Holder, key: Attribute) -> list[Step] | None:
        """Of an object whose attribute holds the value. None if the use is not particular to objects."""
        node, outer = holder.node, parent(holder.node)
        if isinstance(outer, ast.Attribute):
            return list(self._member(holder, key, outer))
        if isinstance(outer, ast.Call) and outer.func is node and key.of_class:
            return list(self.made(holder.opened(node), outer, key))
        if isinstance(outer, ast.ClassDef) and node in outer.bases:
            return [Holder(outer, (key._replace(owner=outer), *holder.path[1:]))]
        is_type_test = isinstance(outer, ast.Call) and last_name(outer.func) in ("isinstance", "issubclass", "super")
        return [] if is_type_test or annotation_around(node) else None

    def through_super(self, holder: Holder, method: Function) -> Iterator[Step]:
        """`super()` is the method's `self` too."""
        key = holder.path[0] if holder.path else None
        for use in module_of(method).fact(_uses_of_super).get(method, ()):
            if isinstance(key, Attribute):
                others = [other for other in self._methods(key.owner, use.attr) if other is not method]
                yield from self._as_self(holder, others, call_of(use))

    def _member(self, holder: Holder, key: Attribute, member: ast.Attribute) -> Iterator[Step]:
        methods = self._methods(key.owner, member.attr)
        if member.attr == key.name:
            yield from [holder.opened(member)] if is_read(member) else ()
        elif not methods and (key.library_class or member.attr in _REFLECTION):
            yield End(Use.MEMBER, holder, member.attr, results=(call_of(member) or member,))
        methods = methods or ([] if member.attr == key.name else self._methods(key.owner, "__getattr__"))
        bound = [found for found in methods if not key.of_class or has_decorator(found, "classmethod")]
        first = bound if any(map(is_property, bound)) else bound[:1]
        yield from self._as_self(holder, first, member if any(map(is_property, bound)) else call_of(member))

    def _as_self(self, holder: Holder, methods: list[Function], call: ast.expr | None) -> Iterator[Holder]:
        key = holder.path[0]
        assert isinstance(key, Attribute)
        for method in methods:
            own = key._replace(of_class=has_decorator(method, "classmethod"))
            for first in [] if has_decorator(method, "staticmethod") else parameters(method)[:1]:
                bound = Holder(first, (own, *holder.path[1:]), holder.calls if call else ())
                yield bound.entering(first, method, call) if call else bound

    def _find_methods(self, owner: ast.ClassDef | None, name: str) -> list[Function]:
        members = (member for base in (self._sites.lineage(owner) if owner else ()) for member in base.body)
        return [member for member in members if isinstance(member, Function) and member.name == name]

    def _runs_only_own_code(self, owner: ast.ClassDef) -> bool:
        lineage = self._sites.lineage(owner)
        known = {*_BLIND_BASES, *(base.name for base in lineage[1:])}
        return all(
            all(
                last_name(getattr(base, "value", base) if isinstance(base, ast.Subscript) else base) in known
                for base in one.bases
            )
            and all(last_name(getattr(found, "func", found)) in ("dataclass", "final") for found in one.decorator_list)
            and not one.keywords
            for one in lineage
        )


_REFLECTION = ("__dict__", "__class__", "__getattribute__", "_asdict", "_replace", "__str__", "__repr__")


def _uses_of_super(module: Module) -> dict[Function | None, list[ast.Attribute]]:
    found: dict[Function | None, list[ast.Attribute]] = {}
    for name in module.free_names.get("super", ()):
        if (call := call_of(name)) and isinstance(member := parent(call), ast.Attribute):
            found.setdefault(function_around(name), []).append(member)
    return found
