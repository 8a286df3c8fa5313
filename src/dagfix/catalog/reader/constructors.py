"""Reads where `__init__` puts its arguments."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import replace

from dagfix.catalog.facts import CONFIGURED, REQUIRED, UNKNOWN, BaseCall, Constructor
from dagfix.catalog.reader.flow import ATTRIBUTE, ValueFlow
from dagfix.catalog.reader.syntax import (
    Function,
    Qualify,
    is_name,
    is_super,
    last_name,
    literal_source,
    origin,
    own_attribute,
    text_of,
)

# The source of a value that is taken from `**kwargs` by name.
_KEY = "="
# Attributes that decide how a task waits, and that Airflow reads back from the task.
_SETTINGS = frozenset(
    {"mode", "timeout", "poke_interval", "deferrable", "soft_fail", "execution_timeout", "retries", "trigger_rule"}
)
_READ_ONLY = frozenset({"get", "items", "keys", "values", "copy"})


class ConstructorFlow(ValueFlow):
    """Also follows values into and out of `**kwargs`, and into the bases' constructors."""

    def __init__(self, function: Function, qualify: Qualify) -> None:
        super().__init__(function)
        self._qualify = qualify
        self._kwargs = function.args.kwarg.arg if function.args.kwarg else None
        self._defaults = _defaults(function.args)
        self._rebound = {
            node.id for node in ast.walk(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
        self._withheld = {UNKNOWN} if self._kwargs in self._rebound else set()
        self._injected: dict[str, str] = {}
        self._settings: dict[str, str] = {}
        self._base_calls: list[BaseCall] = []
        self._handed_on: set[str] = set()

    def constructor(self) -> Constructor:
        stored: defaultdict[str, set[str]] = defaultdict(set)
        for attribute, sources in self.stored().items():
            for keyword in self._keywords(sources):
                stored[keyword].add(attribute)
        inspected = self._keywords(self.inspected())
        calls = tuple(
            replace(
                call, carried={name: self._keywords(self.origins(sources)) for name, sources in call.carried.items()}
            )
            for call in self._base_calls
        )
        if UNKNOWN in stored or any(UNKNOWN in sources for call in calls for sources in call.carried.values()):
            inspected |= {UNKNOWN}
        return Constructor(
            defaults=self._defaults,
            positional=tuple(each.arg for each in [*self._function.args.posonlyargs, *self._function.args.args][1:]),
            stored={keyword: frozenset(homes) for keyword, homes in stored.items() if keyword not in inspected},
            inspected=inspected,
            withheld=frozenset(self._withheld),
            injected=self._injected,
            assigned=self._settings,
            base_calls=calls,
        )

    def inspected(self) -> set[str]:
        # An attribute that goes to a base's constructor is not followed further.
        attributes = {source for source in self.origins(self._handed_on) if source.startswith(ATTRIBUTE)}
        return super().inspected() | attributes

    def carried(self, node: ast.expr) -> set[str]:
        match node:
            case ast.Subscript(value=owner, slice=key, ctx=context) if is_name(owner, self._kwargs):
                if not isinstance(context, ast.Load):
                    self._withheld.add(text_of(key))
                return {_KEY + text_of(key)}
            case ast.Compare(left=ast.Constant(), comparators=[owner]) if is_name(owner, self._kwargs):
                return set()
        return super().carried(node)

    def called(self, call: ast.Call) -> set[str]:
        match call.func:
            case ast.Attribute(value=base, attr="__init__"):
                self._call_base(base, call)
                return set()
            case ast.Attribute(value=owner, attr=method) if is_name(owner, self._kwargs):
                return self._call_kwargs(method, call)
        if any(
            is_name(argument, self._kwargs) for argument in [*call.args, *(k.value for k in call.keywords if k.arg)]
        ):
            self._withheld.add(UNKNOWN)
        return super().called(call)

    def assign(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Subscript) and is_name(target.value, self._kwargs):
            self._inject(text_of(target.slice), value, replaces=True)
            return
        if isinstance(target, ast.Name) and is_name(value, self._kwargs):
            self._withheld.add(UNKNOWN)
        setting = own_attribute(target, self.self_name)
        if setting in _SETTINGS and not self._is_keyword(value, setting):
            source = literal_source(value)
            self._settings[setting] = source if self._settings.get(setting, source) == source else UNKNOWN
        super().assign(target, value)

    def _call_kwargs(self, method: str, call: ast.Call) -> set[str]:
        match method, call.args:
            case "get" | "pop", [key, *fallback]:
                if method == "pop":
                    self._withheld.add(text_of(key))
                return {_KEY + text_of(key), *self._all_carried(fallback)}
            case "setdefault", [key, value]:
                self._inject(text_of(key), value, replaces=False)
                return {_KEY + text_of(key)}
            case "update", [] | [ast.Dict()]:
                for name, value in _entries(call):
                    self._inject(name, value, replaces=True)
                return set()
        if method not in _READ_ONLY:
            self._withheld.add(UNKNOWN)
        return super().called(call)

    def _inject(self, keyword: str, value: ast.expr, *, replaces: bool) -> None:
        self.inspect(value)
        if replaces or keyword == UNKNOWN:
            self._withheld.add(keyword)
        # An optional parameter under another name is the caller's choice, not the class's.
        is_alias = not replaces and isinstance(value, ast.Name) and self._defaults.get(value.id) == "None"
        if keyword != UNKNOWN and not is_alias:
            self._injected[keyword] = literal_source(value)

    def _call_base(self, base: ast.expr, call: ast.Call) -> None:
        positional = call.args if is_super(base) else call.args[1:]
        arguments: dict[str, ast.expr] = {}
        for index, value in enumerate(positional):
            if isinstance(value, ast.Starred):
                self.inspect(*positional[index:])
                break
            arguments[str(index)] = value
        passes_kwargs = False
        for keyword in call.keywords:
            if keyword.arg:
                arguments[keyword.arg] = keyword.value
            elif is_name(keyword.value, self._kwargs):
                passes_kwargs = True
            else:
                # It may hold any keyword, and clash with the caller's.
                self.inspect(keyword.value)
                self._withheld.add(UNKNOWN)
        relayed = frozenset(name for name, value in arguments.items() if self._is_keyword(value, name))
        others = {name: value for name, value in arguments.items() if name not in relayed}
        carried = {name: frozenset(self.carried(value)) for name, value in others.items()}
        self._handed_on.update(*carried.values())
        literals = {name: source for name, value in others.items() if (source := literal_source(value)) != UNKNOWN}
        named = "" if is_super(base) else origin(base, self._qualify)
        self._base_calls.append(BaseCall(named, passes_kwargs, relayed, carried, literals))

    def _is_keyword(self, value: ast.expr, keyword: str) -> bool:
        return is_name(value, keyword) and keyword in self._defaults and keyword not in self._rebound

    def _keywords(self, sources: set[str]) -> frozenset[str]:
        named = {source for source in sources if source in self._defaults}
        keys = {source.removeprefix(_KEY) for source in sources if source.startswith(_KEY)}
        return frozenset(named | keys | ({UNKNOWN} if self._kwargs in sources else set()))


def _entries(update: ast.Call) -> list[tuple[str, ast.expr]]:
    entries = [(keyword.arg or UNKNOWN, keyword.value) for keyword in update.keywords]
    for argument in update.args:
        if isinstance(argument, ast.Dict):
            keys = [text_of(key) if key else UNKNOWN for key in argument.keys]
            entries += zip(keys, argument.values, strict=True)
    return entries


def _defaults(arguments: ast.arguments) -> dict[str, str]:
    positional = [*arguments.posonlyargs, *arguments.args]
    padding: list[ast.expr | None] = [None] * (len(positional) - len(arguments.defaults))
    pairs = zip(
        [*positional, *arguments.kwonlyargs], [*padding, *arguments.defaults, *arguments.kw_defaults], strict=True
    )
    return {parameter.arg: _default(value) for parameter, value in list(pairs)[1:]}


def _default(value: ast.expr | None) -> str:
    match value:
        case None:
            return REQUIRED
        case ast.Call(func=ast.Attribute(value=owner)) if last_name(owner) == "conf":
            return CONFIGURED
    return literal_source(value)
