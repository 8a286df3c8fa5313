"""Names that are reached in a way that no analysis can follow, and so must stay as they are."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from dagfix.analysis.python.locator import Local
from dagfix.analysis.python.module import IDENTIFIER, Module
from dagfix.analysis.python.names import Names, listed_in_all
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import (
    annotation_around,
    argument,
    call_of,
    last_name,
    module_of,
    parent,
    scope_of,
    string_value,
    symbol_of,
)
from dagfix.project.layout import Layout
from dagfix.project.source import Unreadable

_EXPORTED = "it is listed in __all__"
_DOTTED = re.compile(r"\.?\w+([.:]\w+)*")
_BY_NAME = frozenset({"getattr", "setattr", "hasattr", "delattr", "object"})
_HARMLESS = frozenset({"reload", "print", "getfile", "getsourcefile", "files"})


@dataclass(frozen=True)
class Obstacle:
    """Why something cannot be changed."""

    reason: str
    """Holds no name, so that reasons can be counted."""
    path: Path
    line: int
    cure: str = ""

    @classmethod
    def at(cls, node: ast.AST, reason: str, cure: str = "") -> "Obstacle":
        return cls(reason, module_of(node).path, getattr(node, "lineno", 1), cure)


class Exposure:
    def __init__(
        self, modules: Mapping[Path, Module], unreadable: Sequence[Unreadable], names: Names, layout: Layout
    ) -> None:
        self._modules = modules
        self._unreadable = unreadable
        self._names = names
        self._layout = layout

    def of(self, symbol: Symbol) -> Obstacle | None:
        """What reaches the symbol, or an import of it, other than `Names.references`."""
        return next(self.all_of(symbol), None)

    def all_of(self, symbol: Symbol) -> Iterator[Obstacle]:
        for alias in self._names.aliases(symbol):
            if alias is not symbol and len(self._names.origins(alias.bindings[0])) > 1:
                yield Obstacle.at(alias.bindings[0], "an import of it may mean more than one file")
            if alias is not symbol and (other := _other_binding(alias, self._names)):
                yield Obstacle.at(other, "a file that imports it binds the name again")
            found = self._obstacles(alias)
            yield from (one for one in found if one.reason != _EXPORTED or self._may_be_a_librarys(symbol))

    def _may_be_a_librarys(self, symbol: Symbol) -> bool:
        """A function in the DAG or plugins folder keeps its name, and has no callers but the project's."""
        path = symbol.module.path
        is_airflows = self._layout.in_dag_folder(path) or "plugins" in self._layout.relative(path).split("/")
        return not (is_airflows and isinstance(symbol.bindings[0], ast.FunctionDef))

    def of_name(self, symbol: Symbol) -> Obstacle | None:
        """The same for this one binding, whatever it is an import of."""
        return next(self._obstacles(symbol), None)

    def _obstacles(self, symbol: Symbol) -> Iterator[Obstacle]:
        module = symbol.module
        yield from _read_by_name(symbol)
        if symbol.scope is not module.scope:
            return
        if symbol.name in module.fact(listed_in_all):
            yield Obstacle.at(module.scope.symbols["__all__"].bindings[0], _EXPORTED)
        for taker in self._names.takers(symbol):
            if isinstance(taker, ast.Attribute) and not isinstance(taker.ctx, ast.Load):
                yield Obstacle.at(taker, "another file assigns to it")
        is_package = module.path.name == "__init__.py"
        stem = module.path.parent if is_package else module.path.with_suffix("")
        for owner in (stem.name, ""):
            for node in self._dotted_strings.get((owner, symbol.name), ()):
                yield Obstacle.at(node, "it is named in a string, as mock.patch does", "patch the library instead")
        for use in self._names.takers(Local(str(stem), module.path, "")):
            if _may_reach(use, symbol.name) and not annotation_around(use):
                yield Obstacle.at(use, "its module is patched or used as an object")
        for call in self._dynamic_imports:
            if _may_import(call, stem.name) and symbol.name in module_of(call).fact(_attributes_and_strings):
                yield Obstacle.at(call, "its module may be imported by a computed name")
        yield from self._star_clashes.get(symbol, ())
        for unreadable, words in self._unreadable_words:
            if stem.name in words and (symbol.name in words or "import *" in unreadable.text):
                yield Obstacle("a file that cannot be read may use it", unreadable.path, unreadable.line)

    @cached_property
    def _dotted_strings(self) -> dict[tuple[str, str], list[ast.Constant]]:
        found = defaultdict(list)
        for module in self._modules.values():
            for pair, node in module.fact(_dotted_pairs):
                found[pair].append(node)
        return found

    @cached_property
    def _dynamic_imports(self) -> list[ast.expr]:
        return [call for module in self._modules.values() for call in module.fact(dynamic_imports)]

    @cached_property
    def _unreadable_words(self) -> list[tuple[Unreadable, frozenset[str]]]:
        return [(file, frozenset(IDENTIFIER.findall(file.text))) for file in self._unreadable]

    @cached_property
    def _star_clashes(self) -> dict[Symbol, list[Obstacle]]:
        """A name that a file gets from a star, and also binds or gets from another: the order decides."""
        found = defaultdict(list)
        for module in self._modules.values():
            if not module.star_imports:
                continue
            by_name = defaultdict(list)
            for source in (module, *self._names.star_sources(module)):
                for symbol in source.scope.symbols.values():
                    by_name[symbol.name].append(symbol)
            for name, symbols in by_name.items():
                if len(symbols) > 1 and self._order_matters(module, name, symbols):
                    for symbol in symbols:
                        found[symbol].append(Obstacle.at(module.star_imports[0], "a star import binds the name too"))
        return found

    def _order_matters(self, module: Module, name: str, symbols: list[Symbol]) -> bool:
        bindings = [binding for symbol in symbols for binding in symbol.bindings]
        if not all(isinstance(binding, ast.alias) for binding in bindings):
            return True
        return len(set(map(self._names.origins, bindings))) > 1 and name in module.names


def _other_binding(symbol: Symbol, names: Names) -> ast.AST | None:
    first = names.origins(symbol.bindings[0]) if isinstance(symbol.bindings[0], ast.alias) else None
    return next(
        (node for node in symbol.bindings if not isinstance(node, ast.alias) or names.origins(node) != first), None
    )


def _read_by_name(symbol: Symbol) -> Iterator[Obstacle]:
    module = symbol.module
    is_global = symbol.scope is module.scope
    if symbol.name in module.fact(_query_names):
        yield Obstacle.at(symbol.bindings[0], "a query string reads it by name")
    for function in ("eval", "exec", "globals", "locals", "vars"):
        for use in module.free_names.get(function, ()):
            call = call_of(use)
            if function in ("eval", "exec"):
                reaches = (is_global or scope_of(use) is symbol.scope) and not (call and len(call.args) > 1)
            else:
                in_reach = is_global if function == "globals" else scope_of(use).unit is symbol.scope
                reaches = in_reach and call is not None and not call.args and _may_read(call, symbol)
            if reaches:
                yield Obstacle.at(use, f"{function}() may read it by name")


def _may_read(namespace: ast.Call, symbol: Symbol) -> bool:
    outer = parent(namespace)
    if isinstance(outer, ast.Subscript) and isinstance(outer.ctx, ast.Store):
        return string_value(outer.slice) == symbol.name
    if isinstance(outer, ast.Attribute) and outer.attr == "update":
        return False
    is_import = isinstance(symbol.bindings[0], ast.alias)
    return not is_import or any(symbol.name in IDENTIFIER.findall(text) for text in symbol.module.strings)


def _may_reach(module_object: ast.AST, name: str) -> bool:
    call = parent(module_object)
    if not isinstance(call, ast.Call) or last_name(call.func) not in _BY_NAME | _HARMLESS:
        return True
    return last_name(call.func) in _BY_NAME and string_value(argument(call, 1, "attribute", "name")) in (name, None)


def dynamic_imports(module: Module) -> list[ast.expr]:
    """Calls of `import_module` and its like, and uses of `sys.modules`."""
    if not re.search(r"import_module|__import__|spec_from_file_location|sys\.modules|runpy", module.text):
        return []
    loaders = ("import_module", "__import__", "spec_from_file_location", "run_path", "run_module")
    calls = [call for call in module.nodes(ast.Call) if last_name(call.func) in loaders]
    return [*calls, *(node for node in module.nodes(ast.Subscript) if last_name(node.value) == "modules")]


def _may_import(loader: ast.expr, name: str) -> bool:
    is_by_name = isinstance(loader, ast.Call) and loader.args and last_name(loader.func) != "spec_from_file_location"
    dotted = string_value(loader.args[0]) if isinstance(loader, ast.Call) and is_by_name else None
    return dotted is None or name in re.split(r"[./]", dotted)


def _attributes_and_strings(module: Module) -> frozenset[str]:
    """What the file may take from a module that it loads by name. `pd.DataFrame` is taken from a plain import."""
    taken = (node.attr for node in module.nodes(ast.Attribute) if not _is_imported(symbol_of(node.value)))
    return frozenset([*taken, *module.strings])


def _is_imported(symbol: Symbol | None) -> bool:
    return symbol is not None and all(isinstance(binding, ast.alias) for binding in symbol.bindings)


def words_in_strings(module: Module) -> dict[str, ast.Constant]:
    """Each word of a string other than a docstring, with that string."""
    found = {}
    for node in module.nodes(ast.Constant):
        outer = parent(node)
        if type(node.value) is str and not isinstance(outer, ast.Expr):
            found.update(dict.fromkeys(IDENTIFIER.findall(node.value), node))
    return found


def _query_names(module: Module) -> frozenset[str]:
    """pandas reads `@name` in `query` and `eval` from the caller's variables, as does a formula with `~`."""
    queries = module.strings if ".query(" in module.text or ".eval(" in module.text else ()
    formulas = module.strings if "statsmodels" in module.text or "patsy" in module.text else ()
    return frozenset(
        [name for text in queries for name in re.findall(r"(?<!\w)@(\w+)", text)]
        + [name for text in formulas if "~" in text for name in IDENTIFIER.findall(text)]
    )


def _dotted_pairs(module: Module) -> list[tuple[tuple[str, str], ast.Constant]]:
    """`("report", "np")` for "dags.report.np.mean", and `("", "np")` for the end of f"{MODULE}.np"."""
    found = []
    is_patching = "patch" in module.text
    for node in module.nodes(ast.Constant):
        if type(node.value) is str and "." in node.value and _DOTTED.fullmatch(node.value):
            parts = re.split(r"[.:]", node.value)
            if parts[0] or is_patching:
                found += [(pair, node) for pair in pairwise(parts)]
    for call in module.nodes(ast.Call) if "patch.multiple" in module.text else ():
        target = argument(call, 0, "target")
        if last_name(call.func) == "multiple" and isinstance(target, ast.Constant):
            found += [((str(target.value).rpartition(".")[2], given.arg or ""), target) for given in call.keywords]
    return found
