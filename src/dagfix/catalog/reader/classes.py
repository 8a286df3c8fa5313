"""Reads a class statement."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

from dagfix.catalog.facts import (
    OPAQUE,
    OWN_RENDERING,
    POKE_MODE_ONLY,
    PRE_EXECUTE_WORKS,
    SPREAD,
    SUPER,
    UNKNOWN,
    WITHOUT,
    ClassFacts,
    Method,
)
from dagfix.catalog.reader.constructors import ConstructorFlow
from dagfix.catalog.reader.execute import does_work, execute_trait
from dagfix.catalog.reader.flow import ValueFlow
from dagfix.catalog.reader.methods import read_method
from dagfix.catalog.reader.syntax import Function, Qualify, is_name, origin, text_of

_EMPTY_BASES = frozenset({"object", "ABC", "Generic", "Protocol", "LoggingMixin"})
_PLAIN_DECORATORS = frozenset(
    {"apply_defaults", "deprecated", "final", "override", "poke_mode_only", "provide_session", "total_ordering"}
)
_PLAIN_METACLASSES = frozenset({"ABCMeta", "BaseOperatorMeta"})
_INTERCEPTORS = frozenset({"__new__", "__setattr__", "__getattribute__", "__init_subclass__"})
_RENDERERS = frozenset({"render_template_fields", "render_template", "_do_render_template_fields"})


class _Methods(Mapping[str, Method]):
    """Reads a method when it is first asked for. Most never are, and Airflow's base classes have hundreds."""

    def __init__(self, functions: dict[str, Function], qualify: Qualify) -> None:
        self._functions = functions
        self._read: dict[str, Method] = {}
        self.init = ConstructorFlow(functions["__init__"], qualify).run() if "__init__" in functions else None

    def __getitem__(self, name: str) -> Method:
        if name not in self._read:
            function = self._functions[name]
            flow = self.init if self.init and name == "__init__" else ValueFlow(function).run()
            self._read[name] = read_method(function, flow)
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._functions

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)


def adds_nothing(base: ast.expr, qualify: Qualify) -> bool:
    return _short_origin(base, qualify) in _EMPTY_BASES


def read_class(node: ast.ClassDef, qualify: Qualify) -> ClassFacts:
    functions = {each.name: each for each in node.body if isinstance(each, Function)}
    methods = _Methods(functions, qualify)
    return ClassFacts(
        name=node.name,
        bases=tuple(origin(base, qualify) for base in node.bases if not adds_nothing(base, qualify)),
        template_fields=_listed(node, "template_fields", qualify),
        template_ext=_listed(node, "template_ext", qualify),
        constructor=methods.init.constructor() if methods.init else None,
        methods=methods,
        traits=frozenset(_traits(node, functions, methods, qualify)),
    )


def _traits(
    node: ast.ClassDef, functions: dict[str, Function], methods: Mapping[str, Method], qualify: Qualify
) -> Iterator[str]:
    written = [*node.decorator_list, *(functions["__init__"].decorator_list if "__init__" in functions else [])]
    decorators = {_short_origin(decorator, qualify) for decorator in written}
    metaclasses = {_short_origin(keyword.value, qualify) for keyword in node.keywords}
    if "poke_mode_only" in decorators:
        yield POKE_MODE_ONLY
    if (
        decorators - _PLAIN_DECORATORS
        or metaclasses - _PLAIN_METACLASSES
        or _INTERCEPTORS & functions.keys()
        or any(
            _binds(statement, "__init__", "poke", "execute")
            for statement in node.body
            if not isinstance(statement, Function | ast.ClassDef)
        )
    ):
        yield OPAQUE
    if any(SUPER + name not in methods[name].calls for name in _RENDERERS & functions.keys()) or (
        "__init__" in methods and "template_fields" in methods["__init__"].writes
    ):
        yield OWN_RENDERING
    if "execute" in functions and (trait := execute_trait(functions["execute"])):
        yield trait
    if "pre_execute" in functions and does_work(functions["pre_execute"]):
        yield PRE_EXECUTE_WORKS


def _short_origin(node: ast.expr, qualify: Qualify) -> str:
    return origin(node, qualify).rpartition(".")[2]


def _binds(statement: ast.stmt, *names: str) -> bool:
    return any(
        (isinstance(node, Function) and node.name in names)
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in names)
        for node in ast.walk(statement)
    )


def _listed(node: ast.ClassDef, attribute: str, qualify: Qualify) -> tuple[str, ...] | None:
    items: list[str] | None = None
    for statement in node.body:
        match statement:
            case ast.Assign(targets=[target], value=value) if is_name(target, attribute):
                items = _items(value, attribute, qualify)
            case ast.AnnAssign(target=target, value=annotated) if is_name(target, attribute):
                items = _items(annotated, attribute, qualify) if annotated else items
            case ast.AugAssign(target=target, op=ast.Add(), value=value) if is_name(target, attribute):
                items = [*(items or []), *_items(value, attribute, qualify)]
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) if name != attribute:
                pass
            case _ if _binds(statement, attribute):
                items = [UNKNOWN]
    return None if items is None else tuple(items)


def _items(value: ast.expr, attribute: str, qualify: Qualify) -> list[str]:
    def spread(elements: list[ast.expr]) -> list[str]:
        groups = [items(each.value) if isinstance(each, ast.Starred) else [text_of(each)] for each in elements]
        return [item for group in groups for item in group]

    def items(node: ast.expr) -> list[str]:
        match node:
            case ast.Tuple(elts=elements) | ast.List(elts=elements) | ast.Set(elts=elements):
                return spread(elements)
            case ast.BinOp(left=left, op=ast.Add() | ast.BitOr(), right=right):
                return items(left) + items(right)
            case ast.BinOp(left=left, op=ast.Sub(), right=ast.Set(elts=dropped)) if attribute == "template_fields":
                names = [text_of(each) for each in dropped]
                return [UNKNOWN] if UNKNOWN in names else items(left) + [WITHOUT + name for name in names]
            case ast.Call(func=ast.Name(id="tuple" | "list" | "set" | "frozenset" | "sorted"), args=[inner]):
                return items(inner)
            case ast.Call(func=ast.Attribute(value=left, attr="union"), args=[right]):
                return items(left) + items(right)
            case ast.Call(args=added) if _short_origin(node, qualify) == "aws_template_fields":
                return ["aws_conn_id", "region_name", "verify", *spread(added)]
            case ast.Attribute(value=owner, attr=name) if name == attribute:
                return [SPREAD + origin(owner, qualify)]
        return [UNKNOWN]

    return items(value)
