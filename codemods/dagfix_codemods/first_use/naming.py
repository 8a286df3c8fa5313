"""Names for the function or the local variable that takes a constant's place."""

import ast
import builtins
import keyword
import re
from collections.abc import Iterable
from itertools import chain, count

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import inner_scope
from dagfix.rewrite.edit.free_names import FreeNames


def getter_name(project: Project, symbol: Symbol, modules: Iterable[Module]) -> str:
    """`get_bucket` for `BUCKET`, free in all of the modules."""
    names, places = project.fact(FreeNames), list(dict.fromkeys(modules))
    private, stem = "_" * symbol.name.startswith("_"), _snake_case(symbol.name)
    wishes = chain((verb + stem for verb in ("get_", "load_", "cached_")), (f"get_{stem}_{n}" for n in count(3)))
    return next(
        name
        for name in (private + wish for wish in wishes)
        if all(names.is_free(name, module) for module in places) and names.reserve(name, places, symbol)
    )


def local_name(project: Project, symbol: Symbol, home: Function, arriving: Iterable[ast.AST]) -> str:
    """Capitals are lowered, as a local is written, if that is free in the function and in the code that moves there."""
    name = _snake_case(symbol.name) if symbol.name.isupper() else symbol.name
    module = symbol.module
    inner = [module.scopes[node] for node in ast.walk(home) if node in module.scopes]
    is_taken = inner_scope(home).lookup(name) or name in module.free_names or any(name in one.symbols for one in inner)
    is_taken = is_taken or any(_is_named(node, name) for code in arriving for node in ast.walk(code))
    is_legal = name.isidentifier() and not keyword.iskeyword(name) and not hasattr(builtins, name)
    return name if is_legal and not is_taken and project.fact(FreeNames).reserve(name, [home], symbol) else symbol.name


def _is_named(node: ast.AST, name: str) -> bool:
    return (isinstance(node, ast.Name) and node.id == name) or (isinstance(node, ast.arg) and node.arg == name)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).strip("_").lower()
