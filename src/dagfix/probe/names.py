"""Checks, without running them, that functions will find what they use."""

from __future__ import annotations

import ast
import builtins
import contextlib
import dis
import functools
import hashlib
import importlib
import importlib.util
import marshal
import os
import sys
import tempfile
import types
from typing import Any, Iterator, Tuple

from . import scratch
from .forks import Message

Chain = Tuple[str, ...]
"""A global name and the attributes read from it."""
Wanted = Tuple[Tuple[str, ...], str, Chain]
"""Modules that a function imports, and what it then takes: a name by `from`, or a dotted name."""

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MISSING = object()


@functools.lru_cache(maxsize=None)
def globals_used(code: types.CodeType) -> tuple[dict[Chain, int], set[str]]:
    """What this code and the code inside it read, each with a line, and the globals that they assign."""
    chains: dict[Chain, int] = {}
    assigned = set()
    chain: Chain = ()
    line = code.co_firstlineno
    lines = dict(dis.findlinestarts(code))
    for step in dis.get_instructions(code):
        if chain and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            chain += (step.argval,)
        elif step.opname != "EXTENDED_ARG":
            if chain:
                chains.setdefault(chain, line)
            line = lines.get(step.offset) or line
            chain = (step.argval,) if step.opname == "LOAD_GLOBAL" else ()
            if step.opname == "STORE_GLOBAL":
                assigned.add(step.argval)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            inner_chains, inner_assigned = globals_used(constant)
            chains, assigned = {**inner_chains, **chains}, assigned | inner_assigned
    return chains, assigned


def follow(chain: Chain, namespace: dict[str, Any]) -> tuple[str, Any]:
    """The dotted name as far as it leads through modules, and its value. Nothing is imported on the way."""
    value = namespace.get(chain[0], vars(builtins).get(chain[0], _MISSING))
    length = 1
    while length < len(chain) and type(value) is types.ModuleType and "__getattr__" not in vars(value):
        value = vars(value).get(chain[length], getattr(types.ModuleType, chain[length], _MISSING))
        length += 1
    return ".".join(chain[:length]), value


def check_names(known: dict[str, str]) -> Message:
    """What does not resolve in any of the project's modules that a task could load. Those are imported.

    Other packages are imported last, and only if `known` does not say already what comes of it.
    """
    unresolved: list[tuple[str, int, str]] = []
    outside = []
    checked: set[str] = set()
    while modules := {path: module for path, module in scratch.loaded_modules().items() if path not in checked}:
        checked.update(modules)
        scans = {path: _scan(str(module.__file__)) for path, module in modules.items()}
        for path, (chains, _, early) in scans.items():
            followed = ((line, *follow(chain, vars(modules[path]))) for chain, line in chains.items())
            unresolved += [(path, line, name) for line, name, value in followed if value is _MISSING]
            unresolved += [(path, line, name) for name, line in early]
        for path, (_, imports, _) in scans.items():
            for line, wanted in imports:
                if _is_local(wanted[0][0]):
                    unresolved.append((path, line, _missing(wanted, modules[path].__package__)))
                else:
                    outside.append((path, line, wanted))
    for path, line, wanted in outside:
        if repr(wanted) not in known:
            known[repr(wanted)] = _missing(wanted, None)
        unresolved.append((path, line, known[repr(wanted)]))
    return {"unresolved": [entry for entry in unresolved if entry[2]], "imports": known}


def _missing(wanted: Wanted, package: str | None) -> str:
    """The statement that fails, the name that is not there, or nothing."""
    sources, name, chain = wanted
    try:
        for source in sources:
            module = importlib.import_module(source, package)
        if name:
            getattr(__import__(module.__name__, fromlist=[name]), name)
    except BaseException:
        return f"from {source} import {name}" if name else f"import {source}"
    dotted, value = follow(chain, sys.modules) if chain else ("", None)
    return dotted if value is _MISSING else ""


@functools.lru_cache(maxsize=None)
def _is_local(source: str) -> bool:
    """Also if in doubt, since the answer for a local module must not be kept."""
    try:
        spec = importlib.util.find_spec(source.partition(".")[0])
    except (ImportError, ValueError):
        return True
    places = [spec.origin or "<", *(spec.submodule_search_locations or ())] if spec else []
    return not spec or any(map(scratch.relative, places))


def _scan(path: str) -> Any:
    """Kept on disk, since most DAG files load the same modules and each has a process of its own."""
    try:
        with open(path, "rb") as file:
            source = file.read()
        kept = os.path.join(tempfile.gettempdir(), hashlib.sha256(source).hexdigest())
        with contextlib.suppress(OSError, EOFError), open(kept, "rb") as file:
            return marshal.load(file)
        code, tree = compile(source, path, "exec", dont_inherit=True), ast.parse(source)
    except (OSError, ValueError, SyntaxError):  # inside a zip file, or compiled
        return {}, [], []
    chains, assigned = globals_used(code)
    functions = [node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS)]
    result = (
        {chain: line for chain, line in chains.items() if chain[0] not in assigned},
        sorted({found for function in functions for found in _wanted_by(function)}),
        [found for function in functions for found in _used_before_import(function)],
    )
    with open(kept, "wb") as file:
        marshal.dump(result, file)
    return result


def _wanted_by(function: ast.AST) -> Iterator[tuple[int, Wanted]]:
    packages: dict[str, tuple[str, ...]] = {}
    for statement in _imports_in(function):
        for alias in statement.names:
            if isinstance(statement, ast.ImportFrom):
                yield statement.lineno, (("." * statement.level + (statement.module or ""),), alias.name, ())
                continue
            yield statement.lineno, ((alias.name,), "", ())
            if not alias.asname:
                package = alias.name.partition(".")[0]
                packages[package] = (*packages.get(package, ()), alias.name)
    for outer in ast.walk(function) if packages else ():
        node: Any = outer
        chain: Chain = ()
        while isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            node, chain = node.value, (node.attr, *chain)
        if chain and isinstance(node, ast.Name) and node.id in packages:
            yield node.lineno, (packages[node.id], "", (node.id, *chain))


def _imports_in(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    """Less those that are allowed to fail."""
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        yield node
    guarded = node.body if isinstance(node, ast.Try) and any(map(_catches_import_error, node.handlers)) else []
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr) and child not in guarded:
            yield from _imports_in(child)


def _catches_import_error(handler: ast.ExceptHandler) -> bool:
    names = {getattr(node, "id", "") for node in ast.walk(handler.type)} if handler.type else set()
    return bool(names & {"ImportError", "ModuleNotFoundError"})


def _used_before_import(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[tuple[str, int]]:
    """An import makes its name local to the whole function, so an earlier use no longer finds the global."""
    bound = {argument.arg: 0 for argument in ast.walk(function.args) if isinstance(argument, ast.arg)}
    imported, reads = set(), []
    pending: list[ast.AST] = list(function.body)
    for node in pending:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for name in (alias.asname or alias.name.partition(".")[0] for alias in node.names):
                imported.add(name)
                bound[name] = min(node.lineno, bound.get(name, node.lineno))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            reads.append(node)
        elif isinstance(node, ast.Name):
            bound[node.id] = min(node.lineno, bound.get(node.id, node.lineno))
        elif isinstance(node, ast.Global):
            bound.update(dict.fromkeys(node.names, 0))
        elif not isinstance(node, (*_FUNCTIONS, ast.Lambda, ast.ClassDef)):
            pending += ast.iter_child_nodes(node)
    return ((read.id, read.lineno) for read in reads if read.id in imported and read.lineno < bound[read.id])
