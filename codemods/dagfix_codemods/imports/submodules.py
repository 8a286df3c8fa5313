"""Code that says `a.b.c` after only `import a` works because something else happened to load `a.b`."""

import ast
from collections.abc import Iterator

from dagfix.analysis.libraries.heavy import BARE_PACKAGES, heavy_library
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_module, imported_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import call_of, module_of, parent, symbol_of

_NAMESPACES = ("google.cloud", "azure.storage", "azure.mgmt")


def _reached(symbol: Symbol) -> Iterator[tuple[ast.Name, str]]:
    """Each `a.b` in an `a.b.c` that the symbol's own imports do not load."""
    aliases = [alias for alias in symbol.bindings if isinstance(alias, ast.alias)]
    if not aliases or not isinstance(parent(aliases[0]), ast.Import):
        return
    for use in symbol.uses:
        dotted = aliases[0].name if aliases[0].asname else use.id
        node = parent(use)
        while isinstance(node, ast.Attribute) and isinstance(parent(node), ast.Attribute) and not call_of(node):
            dotted += "." + node.attr
            if not any(f"{alias.name}.".startswith(dotted + ".") for alias in aliases) and dotted not in _NAMESPACES:
                yield use, dotted
                break
            node = parent(node)


def bare_uses(symbol: Symbol) -> dict[ast.Name, str]:
    """The submodule that each use needs, in a package that is known to load none by itself."""
    if symbol.name not in BARE_PACKAGES:
        return {}
    found = ((use, dotted, dotted.rpartition(".")) for use, dotted in _reached(symbol))
    return {
        use: dotted
        for use, dotted, (owner, _, last) in found
        if (owner == symbol.name or owner in _NAMESPACES) and (last.islower() or symbol.name == "PIL")
    }


def borrower(project: Project, alias: ast.alias) -> ast.Name | None:
    """A use, through another import, of the submodule that this one loads."""
    borrowed = project.fact(_borrowed)
    loaded = imported_name(alias) if imported_name(alias)[-1:].islower() else imported_module(alias)
    while "." in loaded and loaded not in borrowed:
        loaded = loaded.rpartition(".")[0]
    return borrowed.get(loaded)


def reached_through_its_package(project: Project, alias: ast.alias) -> ast.Attribute | None:
    """`np.lib.recfunctions`, for an `import numpy.lib.recfunctions` whose own name is not used."""
    dotted = imported_name(alias)
    last = dotted.rpartition(".")[2]
    attributes = (found for found in module_of(alias).nodes(ast.Attribute) if found.attr == last and last.islower())
    return next((found for found in attributes if project.names.qualified(found) == dotted), None)


def _borrowed(project: Project) -> dict[str, ast.Name]:
    return {dotted: use for module in project.loaded_modules for use, dotted in module.fact(_borrowed_in)}


def _borrowed_in(module: Module) -> list[tuple[ast.Name, str]]:
    # These import all their submodules themselves.
    whole = ("pandas", "numpy", "requests", "openpyxl", "pymongo", "paramiko", "kubernetes", "docker", "torch")
    aliases = [alias for statement in module.nodes(ast.Import) for alias in statement.names]
    heavy = [alias for alias in aliases if heavy_library(alias.name) and alias.name.partition(".")[0] not in whole]
    symbols = filter(None, map(symbol_of, heavy))
    return [(use, dotted) for symbol in symbols for use, dotted in _reached(symbol) if use not in bare_uses(symbol)]
