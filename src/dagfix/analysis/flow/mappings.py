"""The entries of a dict, such as `default_args` or a `**` argument, as far as the source shows them.

Use `project.fact(Mappings)`. Answers hold for every path through the code and for every caller of a function.
"""

import ast
import copy
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, TypeVar

from dagfix.analysis.airflow.api import builds_dag
from dagfix.analysis.flow.backward import NONE
from dagfix.analysis.flow.calls import call_given, defaults, parameters
from dagfix.analysis.flow.containers import COPIERS
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.values import constant, follow
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import block_of, call_of, last_name, parent, statement_of, string_value, symbol_of

Answer = TypeVar("Answer")

_CLASS_NAME = re.compile(r"([A-Z][a-z]+)+")
_DEEPEST = 40


@dataclass(frozen=True)
class Entries:
    values: Mapping[str, tuple[ast.expr, ...]] = field(default_factory=dict)
    """Each key that is seen to be there on some path, with every expression that it may hold."""
    certain: frozenset[str] = frozenset()
    """The keys that are always there, and always hold one of their `values`."""
    unreadable: ast.AST | None = None
    """Code that may add or replace any key that is not `certain`."""

    @classmethod
    def of(cls, key: str, value: ast.expr) -> "Entries":
        return cls({key: (value,)}, frozenset({key}))

    def lacks(self, key: str) -> bool:
        """Whether the key is known never to be there."""
        return key not in self.values and self.unreadable is None

    def only(self, key: str) -> ast.expr | None:
        """The one expression that the key always holds."""
        return self.values[key][0] if key in self.certain and len(self.values[key]) == 1 else None

    def __or__(self, later: "Entries") -> "Entries":
        """As for dicts: the later wins."""
        merged = either([self.without(later.certain), later])
        return replace(merged, certain=later.certain | (frozenset() if later.unreadable else self.certain))

    def without(self, keys: Iterable[str]) -> "Entries":
        gone = frozenset(keys)
        kept = {key: values for key, values in self.values.items() if key not in gone}
        return Entries(kept, self.certain - gone, self.unreadable)

    def perhaps(self) -> "Entries":
        return replace(self, certain=frozenset())


def either(options: Iterable[Entries]) -> Entries:
    """Any one of them."""
    options = list(options)
    values: dict[str, tuple[ast.expr, ...]] = {}
    for option in options:
        for key, held in option.values.items():
            values[key] = tuple(dict.fromkeys((*values[key], *held))) if key in values else held
    certain = frozenset(values).intersection(*(option.certain for option in options))
    return Entries(values, certain, next((option.unreadable for option in options if option.unreadable), None))


def merged(parts: Iterable[Entries]) -> Entries:
    return reduce(Entries.__or__, parts, Entries())


class Mappings:
    def __init__(self, project: Project) -> None:
        self._names = project.names
        self.graph = project.fact(FlowGraph)
        self._sites = self.graph.sites
        self._answers: dict[tuple[str, ast.AST], Any] = {}
        self._open: list[tuple[str, ast.AST]] = []
        self._leaning: dict[tuple[str, ast.AST], tuple[Any, int]] = {}
        self._cut_at = _DEEPEST
        self._only_calls: dict[Function, list[ast.Call]] = {}

    def narrowed_to(self, results: Iterable[ast.AST]) -> "Mappings":
        """For what these expressions are alone: a factory that makes them counts as having no other callers."""
        calls: dict[Function, list[ast.Call]] = {}
        pending = [(node, False) for node in dict.fromkeys(results)]
        seen = set(pending)
        for node, is_returned in pending:
            sources = self._step(node) or []
            if isinstance(node, ast.Call) and (factories := self._sites.targets(node)):
                is_returned = True
                for factory in factories:
                    calls.setdefault(factory, []).append(node)
            elif not sources and not is_returned:
                return self  # it may be made inside a factory, for any of its callers
            steps = [(source, is_returned) for source in sources if (source, is_returned) not in seen]
            seen.update(steps)
            pending += steps
        if not calls:
            return self
        narrowed = copy.copy(self)
        narrowed._answers, narrowed._leaning, narrowed._open, narrowed._only_calls = {}, {}, [], calls
        return narrowed

    def entries(self, node: ast.AST) -> Entries:
        """Of the dict that an expression is. None counts as an empty one."""
        return either(
            self._once("entries", made, self._with_updates, Entries(), Entries(unreadable=made))
            for made in self.values(node)
        )

    def keywords(self, call: ast.expr) -> Entries:
        """The keyword arguments of a call, `**` included. A decorator without parentheses has none."""
        given = call.keywords if isinstance(call, ast.Call) else []
        unpacked = merged(self.entries(keyword.value) for keyword in given if not keyword.arg)
        return unpacked | merged(Entries.of(keyword.arg, keyword.value) for keyword in given if keyword.arg)

    def overrides(self, call: ast.expr) -> Entries:
        """Of `f.override(...)(...)`. What the function itself is called with is not among them."""
        if isinstance(call, ast.Attribute):
            return self.overrides(call.value)
        if isinstance(call, ast.Name) and isinstance(prepared := follow(self._names, call), ast.Call):
            return self.overrides(prepared) if last_name(prepared.func) == "override" else Entries()
        if not isinstance(call, ast.Call):
            return Entries()
        return self.overrides(call.func) | (self.keywords(call) if last_name(call.func) == "override" else Entries())

    def nested(self, outer: Entries, key: str) -> Entries:
        """Of the dict under a key; empty where the key is missing."""
        missing = [] if key in outer.certain else [Entries(unreadable=outer.unreadable)]
        return either([*map(self.entries, outer.values.get(key, ())), *missing])

    def values(self, node: ast.AST) -> list[ast.AST]:
        """All that an expression may be, each followed back as far as the source allows.

        What comes out is a literal, a call, an operation, a `def`, or the name or parameter at which the trail ends.
        """
        found, pending, seen = [], [node], {node}
        for current in pending:
            sources = self._step(current)
            if sources is None:
                found.append(current)
            pending += [source for source in dict.fromkeys(sources or ()) if source not in seen]
            seen.update(sources or ())
        return found or [node]

    def updated(self, start: Entries, holders: Iterable[ast.AST]) -> Entries:
        """After whatever may be done in place to any of these expressions, at any time."""
        for holder in holders:
            if (changed := self._update(start, holder)) is not start:
                start = either([start, changed])
        return start

    def _once(
        self, question: str, node: ast.AST, compute: Callable[[Any], Answer], in_cycle: Answer, too_deep: Answer
    ) -> Answer:
        """An answer that leaned on one still open is incomplete, so it is kept only until that one is closed."""
        key, depth = (question, node), len(self._open)
        if key in self._answers:
            return self._answers[key]  # type: ignore[no-any-return]
        if key in self._leaning:
            answer, cut_at = self._leaning[key]
            self._cut_at = min(self._cut_at, cut_at)
            return answer  # type: ignore[no-any-return]
        if key in self._open:
            self._cut_at = min(self._cut_at, self._open.index(key))
            return in_cycle
        if depth == _DEEPEST:
            return too_deep
        outer_cut, self._cut_at = self._cut_at, _DEEPEST
        self._open.append(key)
        answer = compute(node)
        self._open.pop()
        if self._cut_at >= depth:
            self._answers[key] = answer
            self._leaning = {other: held for other, held in self._leaning.items() if held[1] < depth}
        else:
            self._leaning[key] = answer, self._cut_at
        self._cut_at = min(self._cut_at, outer_cut)
        return answer

    def _step(self, node: ast.AST) -> list[ast.AST] | None:
        return self._once("sources", node, self._sources, list[ast.AST](), None)

    def _sources(self, node: ast.AST) -> list[ast.AST] | None:
        if node is NONE:
            return None
        if (sources := self.graph.sources(node)) is not None:
            return sources
        match node:
            case ast.arg():
                return self._passed(node)
            case ast.Subscript(value=owner, slice=key, ctx=ast.Load()):
                return self._looked_up(self.entries(owner), key, [])
            case ast.Call(func=ast.Attribute(value=owner, attr="get" | "pop"), args=[key, *default]):
                return self._looked_up(self.entries(owner), key, [*default] or [NONE])
            case ast.Attribute(value=owner, attr="schedule_interval" | "schedule"):
                return self._schedules(owner)
            case ast.Name(ctx=ast.Store()):
                return self._iterated(node)
        return None

    def _looked_up(self, entries: Entries, key: ast.expr, default: list[ast.AST]) -> list[ast.AST] | None:
        names = self._keys(key)
        held = entries.values.values() if names is None else [entries.values.get(name, ()) for name in names]
        found: list[ast.AST] = [value for values in held for value in values]
        if names and entries.certain.issuperset(names):
            return found
        return None if entries.unreadable else [*found, *default] or None

    def _keys(self, key: ast.expr) -> list[str] | None:
        """Every string that it may be."""
        name = constant(self._names, key)
        names = [name] if isinstance(name, str) else [string_value(option) for option in self.values(key)]
        return None if None in names else [name for name in names if name is not None]

    def _dags(self, node: ast.expr) -> list[ast.Call]:
        """Empty unless it is surely a `DAG(...)`."""
        values = self.values(node)
        calls = [made for made in values if isinstance(made, ast.Call) and builds_dag(self._names, made.func)]
        return calls if len(calls) == len(values) else []

    def _schedules(self, dag: ast.expr) -> list[ast.AST] | None:
        given = [self.keywords(call) for call in self._dags(dag)]
        found = [entries.only("schedule") or entries.only("schedule_interval") for entries in given]
        return [schedule for schedule in found if schedule] if found and None not in found else None

    def _iterated(self, target: ast.Name) -> list[ast.AST] | None:
        """What a loop gives a name: from lists, their rows, and the `values()` and `items()` of dicts."""
        row = parent(target)
        position = row.elts.index(target) if isinstance(row, ast.Tuple) else None
        loop = parent(row) if isinstance(row, ast.Tuple) else row
        if not isinstance(loop, ast.For | ast.comprehension):
            return None
        match loop.iter, position:
            case ast.Call(func=ast.Attribute(value=owner, attr="items")), 0:
                entries = self.entries(owner)
                return None if entries.unreadable else self._written_keys(owner, set(entries.values))
            case (ast.Call(func=ast.Attribute(value=owner, attr="items")), 1) | (
                ast.Call(func=ast.Attribute(value=owner, attr="values")),
                None,
            ):
                return self._looked_up(self.entries(owner), NONE, [])
        found: list[ast.AST] = []
        for items in self._items(loop.iter):
            if items is None or position is None:
                found += items or [target]
                continue
            for cells in (cells for item in items for cells in self._items(item)):
                found += (cells or [])[position : position + 1] or [target]
        is_starred = isinstance(row, ast.Tuple) and any(isinstance(part, ast.Starred) for part in row.elts)
        return None if is_starred or target in found else found

    def _items(self, node: ast.AST) -> Iterator[list[ast.expr] | None]:
        """Of each list or tuple that it may be; None for one that is not written out, or may be appended to."""
        for made in self.values(node):
            if not isinstance(made, ast.List | ast.Tuple) or any(isinstance(item, ast.Starred) for item in made.elts):
                yield None
            else:
                is_changed = any(isinstance(parent(holder), ast.Attribute) for holder in self.graph.holders(made))
                yield None if is_changed or made in self.graph.followed_in_part else made.elts

    def _written_keys(self, mapping: ast.expr, names: set[str]) -> list[ast.AST] | None:
        keys = [key for made in self.values(mapping) if isinstance(made, ast.Dict) for key in made.keys if key]
        return [*keys] if keys and names == set(map(string_value, keys)) else None

    def _passed(self, parameter: ast.arg) -> list[ast.AST] | None:
        function = _function_of(parameter)
        if not function or parameter not in parameters(function) or parameter.arg in ("self", "cls"):
            return None
        calls = self._callers(function, self._sites.calls)
        found: list[ast.AST] = []
        for call in calls or ():
            if given := self._sites.arguments(function, call).get(parameter.arg):
                found.append(given)
                continue
            keywords = self.keywords(call)
            is_hidden = keywords.unreadable or any(isinstance(argument, ast.Starred) for argument in call.args)
            if parameter.arg not in keywords.certain:
                if is_hidden or last_name(call.func).startswith("expand"):
                    return None
                found += filter(None, [defaults(function).get(parameter.arg)])
            found += keywords.values.get(parameter.arg, ())
        return found or None

    def _callers(self, function: Function, find: Callable[[Function], list[ast.Call] | None]) -> list[ast.Call] | None:
        return (self._only_calls.get(function) or find(function)) if self._sites.is_plain(function) else None

    def _with_updates(self, made: ast.AST) -> Entries:
        entries = self._built(made)
        if isinstance(made, ast.Constant):
            return entries
        first = list(_first_uses(made))
        for holder in first:
            entries = self._update(entries, holder)
        if entries.unreadable and not entries.values:
            return entries  # nothing is known of it, whatever else is done to it
        entries = self.updated(entries, (holder for holder in self.graph.holders(made) if holder not in first))
        return either([entries, Entries(unreadable=made)]) if made in self.graph.followed_in_part else entries

    def _built(self, made: ast.AST) -> Entries:
        match made:
            case ast.Constant(value=None):
                return Entries()
            case ast.Dict(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
                return merged(self._entry(key, value) if key else self.entries(value) for key, value in pairs)
            case ast.BinOp(left=left, op=ast.BitOr(), right=right):
                return self.entries(left) | self.entries(right)
            case ast.Call(func=callee) if self._names.qualified(callee) in COPIERS:
                return self._arguments_merged(made)
            case ast.Call(func=ast.Attribute(value=owner, attr="copy"), args=[]):
                return self.entries(owner)
            case ast.Attribute(value=owner, attr="default_args") if dags := self._dags(owner):
                return either(self.nested(self.keywords(dag), "default_args") for dag in dags)
            case ast.Attribute(attr=name) if _CLASS_NAME.fullmatch(name) and self.graph.is_foreign(made):
                return Entries()  # a class, which a loop over settings of all kinds brings along
            case ast.Name(ctx=ast.Store()) if isinstance(step := parent(made), ast.AugAssign):
                symbol = symbol_of(made)
                earlier = (self.entries(other) for other in (symbol.bindings if symbol else ()) if other is not made)
                return either(earlier) | self.entries(step.value)
            case ast.arg() if (function := _function_of(made)) and made is function.args.kwarg:
                if calls := self._callers(function, self._sites.every_call):
                    return either(map(self.keywords, calls)).without(named.arg for named in parameters(function))
        return Entries(unreadable=made)

    def _entry(self, key: ast.expr, value: ast.expr) -> Entries:
        names = self._keys(key)
        return either(Entries.of(name, value) for name in names) if names else Entries(unreadable=key)

    def _arguments_merged(self, call: ast.Call) -> Entries:
        return merged(map(self.entries, call.args)) | self.keywords(call)

    def _update(self, entries: Entries, holder: ast.AST) -> Entries:
        """The same object if the holder is only read."""
        outer = parent(holder)
        if isinstance(outer, ast.Subscript) and outer.value is holder and not isinstance(outer.ctx, ast.Load):
            statement = parent(outer)
            if isinstance(outer.ctx, ast.Del):
                return self._removed(entries, outer.slice)
            value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
            return entries | self._entry(outer.slice, value or outer)
        if isinstance(outer, ast.AugAssign) and outer.target is holder:
            return entries | self.entries(outer.value)
        taker = call_given(holder)
        if taker and isinstance(parent(taker), ast.Expr) and self.graph.is_foreign(taker.func):
            return entries | Entries(unreadable=taker)  # called for its effect
        match call_of(outer) if isinstance(outer, ast.Attribute) else None:
            case ast.Call(func=ast.Attribute(attr="update")) as call:
                return entries | self._arguments_merged(call)
            case ast.Call(func=ast.Attribute(attr="setdefault"), args=[key, value]):
                return self._entry(key, value) | entries
            case ast.Call(func=ast.Attribute(attr="pop"), args=[key, *_]):
                # Whoever pops a key also reads it, so its values stay.
                return replace(entries, certain=self._removed(entries, key).certain)
            case ast.Call(func=ast.Attribute(attr="clear" | "popitem")):
                return entries.perhaps()
        return entries

    def _removed(self, entries: Entries, key: ast.expr) -> Entries:
        name = constant(self._names, key)
        return entries.without([name]) if isinstance(name, str) else entries.perhaps()


def _function_of(parameter: ast.arg) -> Function | None:
    symbol = symbol_of(parameter)
    return symbol.scope.node if symbol and isinstance(symbol.scope.node, Function) else None


def _first_uses(made: ast.AST) -> Iterator[ast.Name]:
    """The updates that always follow `name = made`, or open a function with `**name`, before anything else sees it."""
    outer = parent(made)
    if isinstance(made, ast.arg) and (function := _function_of(made)):
        symbol, block = symbol_of(made), function.body
    elif isinstance(outer, ast.Assign) and len(outer.targets) == 1:
        symbol, block = symbol_of(outer.targets[0]), block_of(outer)
    else:
        return
    if symbol is None or len(symbol.bindings) > 1:
        return
    for use in sorted(symbol.uses, key=lambda use: (use.lineno, use.col_offset)):
        statement = statement_of(use)
        match statement:
            case (
                ast.Assign(targets=[ast.Subscript(value=changed)])
                | ast.Delete(targets=[ast.Subscript(value=changed)])
                | ast.Expr(value=ast.Call(func=ast.Attribute(value=changed)))
            ) if statement in block and changed is use:
                yield use
            case _:
                return
