"""The values that the code compares a Variable or an environment variable against. They are only ever tried."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from dagfix.analysis.flow.frames import Frames
from dagfix.analysis.flow.graph import FlowGraph, derived, same_value
from dagfix.analysis.flow.holders import End, Holder, Use
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import call_of, last_name, parent

_CONVERSIONS = {"str", "int", "float", "bool", "loads", "literal_eval", "strtobool", "to_boolean", "cast"}
_LOOKS_INTO_TEXT = ("startswith", "endswith")


@dataclass
class Tests:
    """What the parse asks of one value."""

    values: dict[str, None] = field(default_factory=dict)
    defaults: set[str] = field(default_factory=set)
    for_truth: bool = False


class ComparedValues:
    """Use `project.fact(ComparedValues)`. A trail starts at the key's text, so it leads through any helper."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._graph, self._frames = project.fact(FlowGraph), project.fact(Frames)
        self._ends = cache(self._ends_from)

    def of(self, key: str, modules: Iterable[Module], tests: Tests) -> None:
        """Adds to `tests` those of a key that these modules name."""
        for text in (text for module in modules for text in module.fact(_texts).get(key, ())):
            reads, ends = self._ends(text)
            for read in (read for read in reads if isinstance(read, ast.Call)):
                tests.defaults.update(self._texts_of([*read.args[1:], *(each.value for each in read.keywords)]))
            for end in ends:
                tests.values.update(dict.fromkeys(self._texts_of(self._held_against(end))))
                tests.for_truth |= end.use is Use.TESTED and _is_condition(end.node)

    def _ends_from(self, text: ast.Constant) -> tuple[list[ast.AST], list[End]]:
        """Where something is read by this key, and what the parse then does with it."""
        starts: list[Holder] = []
        for end in self._graph.trail(text, onward=same_value).ends:
            outer = parent(end.node)
            if end.use is Use.ARGUMENT and end.call and not end.beyond and not end.path:
                starts.append(end.holder.at(end.call))
            elif isinstance(outer, ast.Subscript | ast.Compare):  # `os.environ[key]` and `key in os.environ`
                starts.append(end.holder.at(outer))
        ends = self._graph.trail(*starts, onward=self._converted).ends
        parsing = self._project.phases.parsing
        return [start.node for start in starts], [end for end in ends if not end.path and parsing(end.node)]

    def _converted(self, end: End) -> Iterable[Holder]:
        """The same value in another form, as after `.lower()` or `int(...)`, but no text that merely holds it."""
        is_conversion = end.call and (last_name(end.call.func) in _CONVERSIONS or self._class_of(end.call))
        if end.use in (Use.MEMBER, Use.CALLED) or (end.use is Use.ARGUMENT and is_conversion):
            return derived(end) if end.name not in (*_LOOKS_INTO_TEXT, "get") else ()
        return end.beyond

    def _class_of(self, call: ast.Call) -> ast.ClassDef | None:
        """Of `Stage(value)`, which may be an enumeration."""
        return self._project.classes.definition(call.func) if len(call.args) == 1 else None

    def _held_against(self, end: End) -> Iterator[ast.AST]:
        match parent(end.node):
            case ast.Compare(left=left, comparators=others):
                yield from (side for side in (left, *others) if side is not end.node)
            case ast.Match(cases=cases):
                patterns = (node for case in cases for node in ast.walk(case.pattern))
                yield from (pattern.value for pattern in patterns if isinstance(pattern, ast.MatchValue))
            case ast.Attribute(attr=name) as method if name in _LOOKS_INTO_TEXT and (call := call_of(method)):
                yield from call.args[:1]
            case ast.Subscript(value=table) if table is not end.node:
                yield table
            case ast.Call(func=ast.Attribute(attr="get", value=table), args=[first, *_]) if first is end.node:
                yield table

    def _texts_of(self, nodes: Iterable[ast.AST], depth: int = 3) -> Iterator[str]:
        """Each constant that they may be or hold, as the environment would spell it."""
        for value, _ in (found for node in nodes for found in self._frames.values(node)) if depth else ():
            match value:
                case ast.Constant(value=bool(flag)):
                    yield str(flag).lower()
                case ast.Constant(value=str(text)):
                    yield text
                case ast.Constant(value=int(number)):
                    yield from (str(number), str(number + 1))
                case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                    yield from self._texts_of(items, depth - 1)
                case ast.Dict(keys=keys):
                    yield from self._texts_of(filter(None, keys), depth - 1)
                case ast.Attribute(attr="value", value=member) | ast.Call(args=[member], keywords=[]):
                    yield from self._texts_of([member], depth - 1)


def _texts(module: Module) -> dict[str, list[ast.Constant]]:
    found: dict[str, list[ast.Constant]] = {}
    for node in module.nodes(ast.Constant):
        if isinstance(node.value, str):
            found.setdefault(node.value, []).append(node)
    return found


def _is_condition(node: ast.AST) -> bool:
    """Not so `value or "default"`."""
    outer = parent(node)
    if isinstance(outer, ast.Compare):
        return isinstance(outer.ops[0], ast.Is | ast.IsNot)
    return not isinstance(outer, ast.BoolOp | ast.Assert)
