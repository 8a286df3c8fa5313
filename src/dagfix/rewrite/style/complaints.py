"""What linters say of the kinds of code that dagfix writes. flake8 and pylint load plugins, so neither is run."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    function_around,
    inner_scope,
    is_docstring,
    last_name,
    parent,
    scope_of,
    symbol_of,
)
from dagfix.project.style import Style
from dagfix.rewrite.imports.kept import is_kept_by_dagfix
from dagfix.rewrite.style.revision import Revision

Found = TypeVar("Found")


@dataclass(frozen=True)
class Rule:
    """By its name in each linter that has it."""

    ruff: str = ""
    flake8: str = ""
    pylint: tuple[str, str] | None = None


INNER_IMPORT = Rule("PLC0415", pylint=("import-outside-toplevel", "C0415"))
UNUSED_IMPORT = Rule("F401", "F401", ("unused-import", "W0611"))
LATE_IMPORT = Rule("E402", "E402", ("wrong-import-position", "C0413"))
HIDES_A_GLOBAL = Rule(pylint=("redefined-outer-name", "W0621"))
IMPORTED_AGAIN = Rule(pylint=("reimported", "W0404"))
CAPITAL_LOCAL = Rule("N806", "N806", ("invalid-name", "C0103"))
MANY_LOCALS = Rule(pylint=("too-many-locals", "R0914"))
MANY_ARGUMENTS = Rule("PLR0913", pylint=("too-many-arguments", "R0913"))
NO_DOCSTRING = Rule("D103", "D103", ("missing-function-docstring", "C0116"))
NO_RETURN_TYPE = Rule("ANN201", "ANN201")
NO_PRIVATE_RETURN_TYPE = Rule("ANN202", "ANN202")
OLD_CACHE = Rule("UP033")


@dataclass(frozen=True)
class Complaint:
    rule: Rule
    line: int
    about: str
    """The same before and after a change that only moves the line."""


def new_complaints(revision: Revision) -> list[Complaint]:
    old = list(_complaints(revision.before, revision.style))
    found = list(_complaints(revision.after, revision.style))
    return added(old, found, lambda one: (one.rule, one.about), lambda one: one.line in revision.changed_lines)


def added(
    old: Sequence[Found],
    new: Sequence[Found],
    key: Callable[[Found], Hashable],
    is_on_new_line: Callable[[Found], bool],
) -> list[Found]:
    """As many of each kind as there are more of it, those on changed lines first."""
    surplus = Counter(map(key, new)) - Counter(map(key, old))
    chosen = []
    for found in sorted(new, key=is_on_new_line, reverse=True):
        surplus[key(found)] -= 1
        chosen += [found] if surplus[key(found)] >= 0 else []
    return chosen


def _complaints(module: Module, style: Style) -> Iterator[Complaint]:
    yield from _of_imports(module)
    for function in module.functions:
        yield from _of_function(function, style)
    for call in module.nodes(ast.Call):
        if last_name(call.func) == "lru_cache" and ast.unparse(call).endswith("(maxsize=None)"):
            yield Complaint(OLD_CACHE, call.lineno, "")


def _of_imports(module: Module) -> Iterator[Complaint]:
    body = module.tree.body
    code = (
        one
        for one in body
        if not (isinstance(one, ast.Import | ast.ImportFrom | ast.If | ast.Try) or is_docstring(one))
    )
    first_code = next((one.lineno for one in code if not re.match(r"__\w+__ =", module.lines[one.lineno - 1])), None)
    for statement in module.import_statements:
        line, function = statement.lineno, function_around(statement)
        symbols = list(filter(None, map(symbol_of, statement.names)))
        if function:
            yield Complaint(
                INNER_IMPORT, line, f"{function.name}: {getattr(statement, 'module', statement.names[0].name)}"
            )
        elif parent(statement) is module.tree and first_code and first_code < line:
            yield Complaint(LATE_IMPORT, line, "")
        if is_kept_by_dagfix(statement) and not all(symbol.uses for symbol in symbols):
            yield Complaint(UNUSED_IMPORT, line, ast.unparse(statement))
        for alias in statement.names if function else ():
            outer = module.scope.symbols.get(alias.asname or alias.name.partition(".")[0])
            plain = [one for one in outer.bindings if parent(parent(one) or one) is module.tree] if outer else []
            if plain:
                yield Complaint(HIDES_A_GLOBAL, line, alias.name)
            if any(isinstance(one, ast.alias) and one.name == alias.name for one in plain):
                yield Complaint(IMPORTED_AGAIN, line, alias.name)


def _of_function(function: Function, style: Style) -> Iterator[Complaint]:
    name, line, symbols = function.name, function.lineno, inner_scope(function).symbols
    is_private, options = name.startswith("_"), style.pylint.options if style.pylint else None
    if not is_private and not is_docstring(function.body[0]) and scope_of(function).outer is None:
        yield Complaint(NO_DOCSTRING, line, name)
    if function.returns is None:
        yield Complaint(NO_PRIVATE_RETURN_TYPE if is_private else NO_RETURN_TYPE, line, name)
    if len(symbols.keys() - {"_"}) > (options.number("max_locals", 15) if options else 15):
        yield Complaint(MANY_LOCALS, line, name)
    if len(function.args.args + function.args.kwonlyargs) > (options.number("max_args", 5) if options else 5):
        yield Complaint(MANY_ARGUMENTS, line, name)
    for symbol in symbols.values():
        if isinstance(first := symbol.bindings[0], ast.Name) and symbol.name != symbol.name.lower():
            yield Complaint(CAPITAL_LOCAL, first.lineno, f"{name}: {symbol.name}")
