"""Plans the move of one group of imports, or says what blocks it."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from dagfix.analysis.airflow.processes import FileSet
from dagfix.analysis.flow.compiled import compiled_around
from dagfix.analysis.flow.repetition import Repetition
from dagfix.analysis.libraries.heavy import added_on_import, can_be_preloaded, imports_without_effect
from dagfix.analysis.project import Project
from dagfix.analysis.python.annotations import is_in_type_alias, quoted_names
from dagfix.analysis.python.caught_errors import MISSING_LIBRARY, import_guard
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.import_graph import ImportStatement, imported_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import (
    ancestors,
    annotation_around,
    function_around,
    guard_around,
    inner_scope,
    is_type_checking_guard,
    last_line,
    last_name,
    module_of,
    parent,
    scope_of,
    statement_of,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit.editor import Editor
from dagfix.rewrite.edit.lines import comments_above
from dagfix.rewrite.engine.change import Freed, Import
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.imports.kept import is_kept_by_dagfix
from dagfix.rewrite.imports.requests import as_import, comment_of
from dagfix_codemods.first_use.getters import obstacle_to_getter
from dagfix_codemods.imports.annotations import defer_annotation
from dagfix_codemods.imports.gains import Move
from dagfix_codemods.imports.groups import Group
from dagfix_codemods.imports.stand_ins import callable_at, may_be_a_coroutine, reach_by_getter, wrap
from dagfix_codemods.imports.submodules import bare_uses, borrower, reached_through_its_package

Home = Function | ast.If
_KEPT_ON_PURPOSE = re.compile(r"noqa|unused-import|W0611|reportUnusedImport", re.IGNORECASE)
_RELIED_ON = "other code relies on the submodule that it loads"
_OWN_MODULE = "move the function to a module that only tasks import"
_IN_A_TASK_OR_ONCE = "do that in a task; if the DAG needs it, have a plugin import the library once (see `preload`)"
_PATH_REMOVAL = re.compile(r"sys\.path\.(pop|remove)|del sys\.path|sys\.path(\[:\])? = (?!.*sys\.path)")
_PRAGMAS = ("noqa", "type:", "pylint:", "pyright:", "nosec")


@dataclass
class _Uses:
    """What one imported name needs once its import has left the top level."""

    homes: dict[Home, list[ast.Name]] = field(default_factory=dict)
    annotations: list[ast.expr] = field(default_factory=list)
    for_type_checkers: bool = False
    callables: list[ast.expr] = field(default_factory=list)
    """Each is a task's `python_callable`."""
    for_every_row: list[ast.Name] = field(default_factory=list)


def plan_move(project: Project, group: Group, caveat: str | None = None) -> Move:
    module = module_of(group.aliases[0])
    if guard := import_guard(project, module, MISSING_LIBRARY):
        raise Blocked.at(
            guard,
            "its module is imported under try, to see whether the library is there",
            "test for the library itself",
        )
    if removal := next(
        (found for found in module.fact(_path_removals) if found.lineno > group.aliases[0].lineno), None
    ):
        raise Blocked.at(removal, "sys.path loses an entry after the import", "keep that entry")
    for alias in group.aliases:
        _check_statement(project, alias)
    uses = {symbol: _uses(project, symbol) for symbol in group.symbols}
    calling = _files_calling(project, group, _homes(uses.values()))
    # Last, since it is slow, and most groups are blocked by now.
    for found in uses.values():
        for home in [home for home, names in found.homes.items() if _is_for_a_getter(project, home, names)]:
            found.for_every_row += found.homes.pop(home)
    homes, often = _homes(uses.values()), any(found.for_every_row for found in uses.values())
    editor, intends = Editor(project), []
    for annotation in dict.fromkeys(annotation for found in uses.values() for annotation in found.annotations):
        defer_annotation(editor, annotation)
    for symbol, found in uses.items():
        editor.needs += _imports(group, symbol, found)
        editor.frees.append(Freed(module.path, symbol.name, gone=True))
        intends += wrap(editor, symbol, found.callables)
        if found.for_every_row:
            reach_by_getter(editor, symbol, found.for_every_row)
        if found == _Uses():
            caveat = _doubt_about_unused(project, symbol) or caveat
        caveat = caveat or may_be_a_coroutine(project, found.callables)
    title = _title(group, homes, is_used=any(found != _Uses() for found in uses.values()))
    change = editor.change(
        statement_of(group.aliases[0]),
        group.label,
        f"Import {group.label} in the tasks that use it" if intends or often else title,
        caveat=caveat or _relied_on_elsewhere(project, group, homes),
        intends=tuple(intends),
    )
    return Move(group, change, calling)


def _relied_on_elsewhere(project: Project, group: Group, homes: list[Home]) -> str | None:
    """Some libraries add to another one when they are imported, such as `.rio` to xarray."""
    for added in filter(None, (added_on_import(imported_name(alias)) for alias in group.aliases)):
        for module in project.modules.values():
            for number, line in enumerate(module.lines if added.search(module.text) else (), 1):
                is_home = module is module_of(group.aliases[0]) and any(
                    one.lineno <= number <= last_line(one) for one in homes
                )
                if (found := added.search(line)) and not is_home and not project.layout.is_test(module.path):
                    file = project.layout.relative(module.path)
                    return f"`{found[0]}` in {file} may rely on the import of {group.label}"
    return None


def _path_removals(module: Module) -> list[ast.stmt]:
    statements = module.tree.body if "sys.path" in module.text else []
    return [statement for statement in statements if _PATH_REMOVAL.match(text_of(statement))]


def _title(group: Group, homes: list[Home], is_used: bool) -> str:
    functions = [home.name for home in homes if isinstance(home, Function)]
    if functions:
        place = f"{functions[0]}()" if len(functions) == 1 else f"the {len(functions)} functions that use it"
        return f"Import {group.label} in {place}"
    if homes:
        return f"Import {group.label} only when the file is run as a script"
    return f"Import {group.label} only for type checkers" if is_used else f"Remove the unused import of {group.label}"


def _check_statement(project: Project, alias: ast.alias) -> None:
    symbol = symbol_of(alias)
    if symbol is None:
        raise Blocked.at(alias, "it is a star import", "import the names one by one")
    for binding in symbol.bindings:
        if parent(statement_of(binding)) is not symbol.module.tree and isinstance(binding, ast.alias):
            raise Blocked.at(
                binding, "it is imported under try or if", "move that block into the functions that use it"
            )
        if not isinstance(binding, ast.alias):
            raise Blocked.at(binding, "the name is bound again", "give the import a name of its own")
    if len({project.names.origins(binding) for binding in symbol.bindings}) > 1:
        raise Blocked.at(symbol.bindings[-1], "the name is bound again", "give the import a name of its own")
    if takers := project.names.takers(symbol):
        raise Blocked.at(takers[0], "another file takes the name from this one", "import it there from its source")
    if obstacle := project.exposure.of_name(symbol):
        raise Blocked(obstacle)
    if use := borrower(project, alias):
        raise Blocked.at(use, _RELIED_ON, "import the submodule there")


def _uses(project: Project, symbol: Symbol) -> _Uses:
    found = _Uses()
    for quoted in symbol.module.fact(quoted_names).get(symbol.name, ()):
        if is_in_type_alias(quoted) and not guard_around(quoted):
            raise Blocked.at(quoted, "a type alias names it", "put the alias under `if TYPE_CHECKING:`")
        found.for_type_checkers = True
        found.annotations += filter(None, [annotation_around(quoted)])
    for use in symbol.uses:
        function, guard, annotation = function_around(use), guard_around(use), annotation_around(use)
        if guard and is_type_checking_guard(guard):
            found.for_type_checkers = True
        elif annotation and not (function and not project.phases.parsing(use) and _also_runs(symbol, function)):
            found.for_type_checkers = True
            found.annotations.append(annotation)
        elif project.phases.parsing(use) and (named := callable_at(project, use)):
            found.callables.append(named)
        elif compiled := compiled_around(project, use):
            raise Blocked.at(compiled, "a function that a library compiles uses it", _OWN_MODULE)
        elif home := function or guard:
            _check_home(symbol, use, function)
            found.homes.setdefault(home, []).append(use)
        else:
            raise Blocked(_top_level_use(project, use))
    for home in list(found.homes):
        if outer := next((outer for outer in ancestors(home) if outer in found.homes), None):
            assert isinstance(outer, Home)
            found.homes[outer] += found.homes.pop(home)
    return found


def _homes(uses: Iterable[_Uses]) -> list[Home]:
    return list(dict.fromkeys(home for found in uses for home in found.homes))


def _is_for_a_getter(project: Project, home: Home, names: list[ast.Name]) -> bool:
    """Not in an annotation or after `except`, where a reader expects a name."""
    if not isinstance(home, Function) or not project.fact(Repetition).for_each_item(home):
        return False
    caught = (handler.type for handler in ast.walk(home) if isinstance(handler, ast.ExceptHandler) and handler.type)
    is_caught = not set(names).isdisjoint(node for types in caught for node in ast.walk(types))
    return not is_caught and not any(annotation_around(name) or obstacle_to_getter(project, name) for name in names)


def _also_runs(symbol: Symbol, function: Function) -> bool:
    return any(function_around(use) is function and not annotation_around(use) for use in symbol.uses)


def _check_home(symbol: Symbol, use: ast.Name, function: Function | None) -> None:
    if function is None:
        return
    if function.name == "__del__":
        raise Blocked.at(use, "a finaliser uses it, which may run once imports no longer work", "clean up explicitly")
    if symbol.name in inner_scope(function).declared:
        raise Blocked.at(use, "a function declares the name global", "remove that declaration")
    for call in symbol.module.free_names.get("locals", ()):
        only_formats = any(last_name(getattr(outer, "func", outer)) == "format" for outer in ancestors(call))
        if function_around(call) is function and not only_formats:
            raise Blocked.at(call, "locals() would hold the import too", "name the values instead")


def _top_level_use(project: Project, use: ast.Name) -> Obstacle:
    if isinstance(scope_of(use).unit.node, ast.Lambda):
        return Obstacle.at(use, "a lambda uses it", "write the lambda as a def")
    statement = statement_of(use)
    if isinstance(statement, ast.ClassDef):
        return Obstacle.at(
            use, "a base class or class decorator needs it", "move the class to a module that only tasks import"
        )
    if isinstance(statement, Function):
        return Obstacle.at(use, "a default value or decorator needs it", _OWN_MODULE)
    return Obstacle.at(use, "top-level code uses it", _cure_for_the_parse(project, use))


def _cure_for_the_parse(project: Project, node: ast.Name | ast.alias) -> str:
    dotted = imported_name(node) if isinstance(node, ast.alias) else project.names.qualified(node) or ""
    if project.pre_imports or not dotted.startswith("airflow."):
        return _IN_A_TASK_OR_ONCE
    step = "use that" if project.target else "give --target-version if yours does"
    return f"Airflow 2.6 to 2.11 and from 3.0.4 can import it once for all files (`parsing_pre_import_modules`); {step}"


def _files_calling(project: Project, group: Group, homes: list[Home]) -> FileSet:
    """Those whose parse calls one of the functions. It is blocked if they are all that load the module."""
    files, every_caller = project.phases.running(module_of(group.aliases[0]).scope), 0
    # `preload` makes a provider free for all files, which it could not once the import is in a function.
    is_for_preload = project.pre_imports and any(map(can_be_preloaded, group.libraries))
    for home in homes:
        calling = project.phases.running(inner_scope(home)) if isinstance(home, Function) else 0
        files, every_caller = files & ~calling, every_caller | calling
        if not files or (calling and is_for_preload):
            raise Blocked.at(
                home,
                "a function that runs while the DAG is parsed uses it",
                _cure_for_the_parse(project, group.aliases[0]),
            )
    return every_caller


def _imports(group: Group, symbol: Symbol, uses: _Uses) -> list[Import]:
    needs = []
    submodules = bare_uses(symbol)
    for alias in symbol.bindings:
        statement = parent(alias)
        assert isinstance(alias, ast.alias) and isinstance(statement, ImportStatement)
        plain = as_import(alias, statement)
        copies = [replace(plain, for_type_checkers=True)] if uses.for_type_checkers else []
        for home, names in uses.homes.items():
            modules = [submodules.get(name, plain.module) for name in names] if "." not in plain.module else []
            modules = modules or [plain.module, *(submodules[name] for name in names if name in submodules)]
            copies += [replace(plain, module=dotted, inside=home.lineno) for dotted in dict.fromkeys(modules)]
        comment = comment_of(alias, statement)
        is_pragma = any(word in comment for word in _PRAGMAS)
        goes_whole = set(statement.names) <= set(group.aliases)
        if copies and (goes_whole or statement.lineno < last_line(statement)):
            above = _comments_above(alias, statement) if goes_whole else ()
            copies[0] = replace(copies[0], comment=comment, comments_above=above)
        needs += [replace(copy, comment=comment) for copy in copies] if is_pragma else copies
    return needs


def _comments_above(alias: ast.alias, statement: ImportStatement) -> tuple[str, ...]:
    """Those above the name in a wrapped statement. The first name also takes those of the statement itself."""
    lines, position = module_of(alias).lines, statement.names.index(alias)
    start = statement.names[position - 1].lineno if position else statement.lineno - 1
    own = [line[line.index("#") :].rstrip() for line in lines[start : alias.lineno - 1] if "#" in line]
    is_last_of_paragraph = not "".join(lines[last_line(statement) :][:1]).strip()
    heading = comments_above(statement) if is_last_of_paragraph and position == 0 else []
    return (*heading, *(comment for comment in own if not any(word in comment for word in _PRAGMAS)))


def _doubt_about_unused(project: Project, symbol: Symbol) -> str | None:
    for alias in symbol.bindings:
        assert isinstance(alias, ast.alias)
        statement = statement_of(alias)
        if is_kept_by_dagfix(statement) or _KEPT_ON_PURPOSE.search(
            "".join(symbol.module.lines[statement.lineno - 1 : last_line(statement)])
        ):
            raise Blocked.at(
                alias,
                "it is unused but marked noqa, so it is there for its effect",
                "move it to the tasks that rely on it",
            )
        if use := reached_through_its_package(project, alias):
            raise Blocked.at(use, _RELIED_ON, "import the submodule there")
        is_offer = isinstance(statement, ast.ImportFrom) or project.names.located(alias)
        if is_offer and symbol.module.path.name == "__init__.py":
            raise Blocked.at(
                alias, "a package's __init__ offers it to other code", "have that code import it from its source"
            )
        if not project.names.located(alias) and not imports_without_effect(imported_name(alias)):
            return f"{imported_name(alias)} is unused, but importing it may register or patch something"
    return None
