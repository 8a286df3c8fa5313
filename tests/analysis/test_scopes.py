"""Scope resolution agrees with the compiler's own symbol table."""

import ast
import symtable
import sysconfig
from collections import Counter
from pathlib import Path

import pytest

from dagfix.analysis.python.module import parse_module
from dagfix.analysis.python.tree import scope_of, symbol_of
from dagfix.project.source import Source

AWKWARD = """
import a.b, c as d
x = y = 1
def f(p, /, q=x, *r, s: y = 2, **t) -> d:
    global g
    g = [x for x in x if (w := x)]
    def h():
        nonlocal p
        p = q
        return lambda z=p: (z, w, g, missing)
    try:
        del s
    except d as error:
        return {k: v for k in t for v in k}, error
class K(a.b):
    y = 2
    listed = [y for _ in range(y)]
    def m(self):
        return y, listed
def matches(subject):
    match subject:
        case [first, *rest] | {"k": first, **rest}:
            return first, rest
        case K(y=x) as whole:
            return x, whole
"""
LIBRARY = ["dataclasses", "typing", "argparse", "functools", "asyncio/tasks", "statistics", "unittest/mock"]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def parsed(text):
    return parse_module(Source(Path("a.py"), text))


def tables_of(table):
    yield table
    for child in table.get_children():
        yield from tables_of(child)


def compilers_view(text):
    """Each name that a function reads, and whether it is the function's own, an outer function's or global."""
    for table in tables_of(symtable.symtable(text, "a.py", "exec")):
        for symbol in table.get_symbols() if isinstance(table, symtable.Function) else ():
            kind = "global" if symbol.is_global() else "outer" if symbol.is_free() else "own"
            yield (table.get_name(), table.get_lineno(), symbol.get_name()), kind


def our_view(text):
    for name in parsed(text).nodes(ast.Name):
        scope, symbol = scope_of(name), symbol_of(name)
        is_mangled = name.id.startswith("__") and not name.id.endswith("__")
        if isinstance(scope.node, FUNCTIONS) and not is_mangled and name.id != "__class__":
            kind = (
                "global"
                if symbol is None or symbol.scope.outer is None
                else "own"
                if symbol.scope is scope
                else "outer"
            )
            yield (scope.node.name, scope.node.lineno, name.id), kind


@pytest.mark.parametrize("name", ["awkward", *LIBRARY])
def test_names_in_functions_resolve_as_symtable_says(name):
    text = AWKWARD if name == "awkward" else Path(sysconfig.get_path("stdlib"), f"{name}.py").read_text("utf-8")
    expected, ours = dict(compilers_view(text)), dict(our_view(text))
    # A local variable's annotation is not compiled under `from __future__ import annotations`.
    assert len(ours.keys() & expected.keys()) > 0.95 * len(ours) > 0
    assert {key: (kind, expected[key]) for key, kind in ours.items() if expected.get(key, kind) != kind} == {}


def test_class_bodies_comprehensions_and_lambdas():
    module = parsed(AWKWARD)
    reads = [name for name in module.nodes(ast.Name) if isinstance(name.ctx, ast.Load)]

    def owners(identifier, line):
        symbols = (symbol_of(name) for name in reads if (name.id, name.lineno) == (identifier, line))
        return Counter(symbol and type(symbol.scope.node).__name__ for symbol in symbols)

    assert owners("x", 6) == {"ListComp": 2, "Module": 1}
    assert owners("w", 10) == {"FunctionDef": 1}
    assert owners("y", 17) == {"Module": 1, "ClassDef": 1}
    assert owners("listed", 19) == {None: 1}
    assert len(module.scope.symbols["g"].bindings) == 1


def test_a_class_attribute_that_copies_a_global_reads_the_global():
    module = parsed("BUCKET = 1\nclass Settings:\n    BUCKET = BUCKET\n    COPY = BUCKET\n")
    assert [use.lineno for use in module.scope.symbols["BUCKET"].uses] == [3]
