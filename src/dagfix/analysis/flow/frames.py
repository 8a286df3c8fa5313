"""What an expression is for one caller. A factory that is called twice builds two different things."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from dagfix.analysis.flow.calls import defaults, defined_function
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.values import UNKNOWN
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import has_unpacking, symbol_of


@dataclass(frozen=True)
class Frame:
    """One call of a function, and the calls that led to it."""

    function: Function
    call: ast.Call
    outer: "Frame | None"

    def chain(self) -> Iterator["Frame"]:
        yield self
        if self.outer:
            yield from self.outer.chain()


Bound = tuple[ast.AST, Frame | None]
"""A node, as one caller has it."""


def frame_of(function: ast.AST, frame: Frame | None) -> Frame | None:
    return next((found for found in frame.chain() if found.function is function), None) if frame else None


class Frames:
    """Use `project.fact(Frames)`. Without a frame, a parameter is what any caller gives it."""

    def __init__(self, project: Project) -> None:
        self.names = project.names
        self.mappings = project.fact(Mappings)
        self.sites = self.mappings.graph.sites
        self.sources = cache(self.mappings.graph.sources)
        self._steps = cache(self._step)

    def values(self, node: ast.AST, frame: Frame | None = None) -> list[Bound]:
        """As `Mappings.values`."""
        found: list[Bound] = []
        pending = [(node, frame)]
        seen = set(pending)
        for current in pending:
            sources = self._steps(*current)
            found += [current] if sources is None else []
            pending += [source for source in dict.fromkeys(sources or ()) if source not in seen]
            seen.update(sources or ())
        return found or [(node, frame)]

    def passed(self, parameter: ast.arg, frame: Frame | None) -> Bound | None:
        """What the frame's call gives the parameter."""
        symbol = symbol_of(parameter)
        own = frame_of(symbol.scope.node, frame) if symbol else None
        if own is None:
            return None
        if given := self.sites.arguments(own.function, own.call).get(parameter.arg):
            return given, own.outer
        default = None if has_unpacking(own.call) else defaults(own.function).get(parameter.arg)
        return (default, None) if default else None

    def functions(self, call: ast.Call, callee: ast.expr, frame: Frame | None = None) -> list[Function]:
        """The project's functions that a call may run, also one that came as an argument."""
        if function := defined_function(self.names, callee):
            return [function]
        values = self.values(callee, frame) if isinstance(callee, ast.Name) else []
        return self.sites.targets(call) or [value for value, _ in values if isinstance(value, Function)]

    def literals(self, node: ast.AST, frame: Frame | None = None) -> set[object]:
        """Every constant that it may be, with `UNKNOWN` for all else."""
        return {value.value if isinstance(value, ast.Constant) else UNKNOWN for value, _ in self.values(node, frame)}

    def is_unset(self, node: ast.AST, frame: Frame | None = None) -> bool:
        """Whether it is always None, False or 0."""
        return self.literals(node, frame) <= {None, False}

    def _step(self, node: ast.AST, frame: Frame | None) -> list[Bound] | None:
        if isinstance(node, ast.Constant):
            return None
        if isinstance(node, ast.arg) and (given := self.passed(node, frame)):
            return [given]
        if (sources := self.sources(node)) is not None:
            targets = self.sites.targets(node) if isinstance(node, ast.Call) else []
            if isinstance(node, ast.Call) and len(targets) == 1 and not frame_of(targets[0], frame):
                frame = Frame(targets[0], node, frame)
            return [(source, frame) for source in sources]
        values = self.mappings.values(node)
        return None if values == [node] else [(value, frame) for value in values]
