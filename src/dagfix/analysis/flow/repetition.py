"""Whether code runs many times: within one parse, or for each item that a task goes through."""

import ast
from functools import cache

from dagfix.analysis.flow.calls import call_given
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.effects import Effects
from dagfix.analysis.libraries.known_calls import Does
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    ancestors,
    function_around,
    is_inside,
    last_line,
    last_name,
    module_of,
    parent,
    scope_of,
    text_of,
)

_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_APPLY_TO_EACH = frozenset(
    {"map", "filter", "apply", "applymap", "map_elements", "map_rows", "transform", "vectorize", "sorted", "sort"}
)
_LONGEST_QUICK_FUNCTION = 25
_TAKES_TIME = ~(Does.READS_CLOCK | Does.READS_ENVIRONMENT | Does.CHANGES_OBJECT | Does.UNKNOWN)


def is_cached(function: Function | None) -> bool:
    decorators = (getattr(found, "func", found) for found in (function.decorator_list if function else ()))
    return any("cache" in last_name(decorator).lower() or "memoize" in last_name(decorator) for decorator in decorators)


def loop_around(node: ast.AST) -> ast.AST | None:
    """In the same function. A loop's own iterable is evaluated once."""
    for outer in ancestors(node):
        if isinstance(outer, Function | ast.Lambda):
            return None
        once = outer.generators[0].iter if isinstance(outer, _COMPREHENSIONS) else getattr(outer, "iter", None)
        if isinstance(outer, ast.For | ast.While | _COMPREHENSIONS) and not (once and is_inside(node, once)):
            return outer
    return None


class Repetition:
    """Use `project.fact(Repetition)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._uses = cache(self._find_uses)
        self._repeats: dict[Function, bool] = {}
        self._per_item: dict[Function, ast.AST | None] = {}

    def in_one_parse(self, *nodes: ast.AST) -> bool:
        """Whether one file's parse may evaluate any of them twice, or two of them."""
        seen = 0
        for node in nodes:
            files = self._project.phases.parsing(node)
            if files and (files & seen or loop_around(node) or self._is_called_again(function_around(node))):
                return True
            seen |= files
        return False

    def is_polled(self, *nodes: ast.AST) -> bool:
        """Whether a parse may evaluate one of them in a loop that waits for its result to change."""
        pending, seen = list(nodes), set[Function]()
        for node in filter(self._project.phases.parsing, pending):
            loops = (outer for outer in ancestors(node) if isinstance(outer, ast.For | ast.While))
            if any(isinstance(loop, ast.While) or "sleep(" in text_of(loop) for loop in loops):
                return True
            if (function := function_around(node)) and function not in seen:
                seen.add(function)
                if any("retry" in text_of(one) or "backoff" in text_of(one) for one in function.decorator_list):
                    return True
                pending += self._project.calls.places_running(function)
        return False

    def _is_called_again(self, function: Function | None) -> bool:
        if function is None or is_cached(function):
            return False
        if function not in self._repeats:
            self._repeats[function] = False
            handed = self._project.calls.fate(function).handed_at
            self._repeats[function] = self.in_one_parse(*(use for use in self._uses(function) if use not in handed))
        return self._repeats[function]

    def for_each_item(self, function: Function) -> ast.AST | None:
        """Where a function so quick that an import statement would slow it down is run for every item of something."""
        if function not in self._per_item:
            self._per_item[function] = None
            found = (place for use in self._uses(function) if (place := self._repeater(function, use)))
            self._per_item[function] = next(found, None)
        return self._per_item[function]

    def _repeater(self, function: Function, use: ast.expr) -> ast.AST | None:
        holder, caller = scope_of(use).unit.node, function_around(use)
        taker = call_given(holder if isinstance(holder, ast.Lambda) else use)
        loop = loop_around(use)
        if (
            (taker and last_name(taker.func) in _APPLY_TO_EACH)
            or caller is function
            or isinstance(loop, _COMPREHENSIONS)
        ):
            return use if self._is_quick(function, Does.NOTHING) else None
        if loop:
            # A statement loop is as likely to go over files or requests.
            return use if self._is_quick(function, Does.UNKNOWN) else None
        place = self.for_each_item(caller) if caller and isinstance(parent(use), ast.Call) else None
        return place if place and self._is_quick(function, Does.NOTHING) else None

    def _is_quick(self, function: Function, also_slow: Does) -> bool:
        if last_line(function) - function.lineno > _LONGEST_QUICK_FUNCTION or function in module_of(function).fact(
            _with_blocks
        ):
            return False
        survey = self._project.fact(Effects).of(function)
        builds_frames = any(effect.name.endswith((".DataFrame", ".concat", ".merge")) for effect in survey.effects)
        return not (survey.work or survey.reads or builds_frames or survey.first(_TAKES_TIME | also_slow))

    def _find_uses(self, function: Function) -> list[ast.expr]:
        is_test = self._project.layout.is_test
        return [use for use in self._project.fact(CallSites).uses(function) if not is_test(module_of(use).path)]


def _with_blocks(module: Module) -> set[Function | None]:
    return set(map(function_around, module.nodes(ast.With)))
