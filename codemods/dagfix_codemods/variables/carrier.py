"""How an expression holds the value that is being followed."""

import ast
from dataclasses import dataclass, replace

ANY = object()
"""A list index, or a dict key that is not known."""


@dataclass(frozen=True)
class Carrier:
    is_typed: bool = False
    """The value may be a number or None, and has not been turned into text yet."""
    before: str = ""
    after: str = ""
    """The text around the value in its string, as skeletons."""
    path: tuple[object, ...] = ()
    """The keys that lead from the expression to that string."""

    @property
    def is_whole(self) -> bool:
        return not self.before and not self.after

    def between(self, before: str, after: str) -> "Carrier":
        return Carrier(False, before + self.before, self.after + after)

    def inside(self, key: object) -> "Carrier":
        return replace(self, path=(key, *self.path))

    def opened(self) -> "Carrier":
        return replace(self, path=self.path[1:])

    def may_be_under(self, key: object) -> bool:
        return ANY in (key, self.path[0]) or key == self.path[0]


Step = tuple[ast.expr, Carrier]
"""A larger expression, and how that holds the value."""
