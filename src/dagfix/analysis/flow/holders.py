"""The nodes of the flow graph: an expression that holds a value, and a use at which the value's trail ends."""

import ast
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.scopes import Function

_CALLS_REMEMBERED = 3


class Unnamed(Enum):
    ITEM = auto()
    """Some item of a list, a set or an iterator."""
    ENTRY = auto()
    """Some value of a dict."""


ITEM, ENTRY = Unnamed.ITEM, Unnamed.ENTRY


class Attribute(NamedTuple):
    name: str
    owner: ast.ClassDef | None
    """None for a `SimpleNamespace`, or an object of a `library_class`."""
    of_class: bool = False
    """The holder is the class itself, and not an instance."""
    library_class: str = ""


Key = str | int | Unnamed | Attribute
"""A string is a dict's key, and a number is a position in a tuple."""

Calls = tuple[tuple[Function, ast.expr], ...]


class Holder(NamedTuple):
    node: ast.AST
    """An expression; or a parameter, an assignment's target, a `def` or a `class`, which passes it to its reads."""
    path: tuple[Key, ...] = ()
    """The keys that lead from the node's value to the one that is followed. Empty if they are the same."""
    calls: Calls = ()
    """The last few by which it came into this function, so that it returns only to their callers."""

    def at(self, node: ast.AST) -> "Holder":
        return Holder(node, self.path, self.calls)

    def inside(self, node: ast.AST, *keys: Key) -> "Holder":
        return Holder(node, (*keys, *self.path), self.calls)

    def opened(self, node: ast.AST) -> "Holder":
        return Holder(node, self.path[1:], self.calls)

    def entering(self, parameter: ast.arg, function: Function, call: ast.expr) -> "Holder":
        return Holder(parameter, self.path, (*self.calls, (function, call))[-_CALLS_REMEMBERED:])

    def may_be_under(self, key: Key) -> bool:
        """Whether `node[key]` may hold the value."""
        first = self.path[0]
        is_position = {type(first), type(key)} <= {int, Unnamed}
        return first == key or ENTRY in (first, key) or (is_position and ITEM in (first, key))


class Use(Enum):
    CALLED = auto()
    """It is called, or is a decorator."""
    ARGUMENT = auto()
    """Of a library's function, an operator, a decorated function or an unknown callee. See `call` and `name`."""
    MEMBER = auto()
    """Its attribute or method `name` is used."""
    OPENED = auto()
    """It is subscripted, looped over or unpacked."""
    CHANGED = auto()
    """In place: `x[k] = v`, `del x.a`, `x.update(...)`."""
    TESTED = auto()
    """For its truth, or in a comparison."""
    COMPUTED = auto()
    """It is an operand, a key or a part of a string."""
    RETURNED = auto()
    """From a lambda, or from a function that not only the project's own calls reach, such as a task's."""
    STORED = auto()
    """As `name`, in an object that a library made or may look into."""
    ESCAPED = auto()
    """Something may reach it by name. See `obstacle`."""


@dataclass(frozen=True)
class End:
    """A use that does more than pass the value on."""

    use: Use
    holder: Holder
    name: str | None = None
    call: ast.Call | None = None
    beyond: tuple[Holder, ...] = ()
    """Where the value itself may turn up all the same: the parameter behind a decorator, or `.name` of any object."""
    results: tuple[ast.AST, ...] = ()
    """What is computed from it there, or taken out of it."""
    obstacle: Obstacle | None = None

    @property
    def node(self) -> ast.AST:
        return self.holder.node

    @property
    def path(self) -> tuple[Key, ...]:
        return self.holder.path

    @property
    def escapes(self) -> bool:
        """Code that was not read may get the value."""
        return self.use in (Use.ARGUMENT, Use.RETURNED, Use.STORED, Use.ESCAPED)

    def giving(self, *results: ast.AST) -> "End":
        return replace(self, results=results)


Step = Holder | End


class Trail(NamedTuple):
    holders: list[Holder]
    ends: list[End]
