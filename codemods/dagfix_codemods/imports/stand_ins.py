"""Functions that exist to hold an import: a wrapper for a task's callable, and a getter for code that runs often."""

import ast
import re
from collections.abc import Sequence

from dagfix.analysis.airflow.outside_tasks import OutsideTasks
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.calls import defined_function
from dagfix.analysis.libraries.known_calls import Does, known_call
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import last_name, module_of, parent, text_of
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.editor import Editor
from dagfix.rewrite.edit.free_names import FreeNames
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.engine.intended import WrappedCallable
from dagfix_codemods.first_use.getters import cached_function, top_statement
from dagfix_codemods.imports.submodules import bare_uses

# These pick the keywords for their callable by its signature, as `make_kwargs_callable` does.
_CALL_BY_SIGNATURE = ("PythonOperator", "BranchPythonOperator", "ShortCircuitOperator", "PythonSensor")
_CALLABLE_TAKEN = re.compile(r"""python_callable(?:(?<=\.python_callable)\b(?! *=[^=])|["'] *[,)])""")


def callable_at(project: Project, use: ast.Name) -> ast.expr | None:
    """The `python_callable` that starts with the name, if a wrapper can take its place."""
    named: ast.expr = use
    while isinstance(outer := parent(named), ast.Attribute):
        named = outer
    if not (isinstance(outer, ast.keyword) and outer.arg == "python_callable" and project.at_least((2, 0))):
        return None
    call = parent(outer)
    task = project.fact(Tasks).at(call) if isinstance(call, ast.Call) else None
    own = defined_function(project.names, named)
    if not task or task.definition or task.name not in _CALL_BY_SIGNATURE or isinstance(own, ast.AsyncFunctionDef):
        return None
    return None if project.fact(_looks_at_callables) else named


def _looks_at_callables(project: Project) -> bool:
    """In code, through `getattr`, or in a template."""
    return any(_CALLABLE_TAKEN.search(module.text) for module in project.modules.values())


def wrap(editor: Editor, symbol: Symbol, callables: Sequence[ast.expr]) -> list[WrappedCallable]:
    by_text: dict[str, list[ast.expr]] = {}
    for named in callables:
        by_text.setdefault(text_of(named), []).append(named)
    wrappers = []
    for text, alike in by_text.items():
        stem = last_name(alike[0]).strip("_")
        wanted = f"{stem}_task" if stem.partition("_")[0] == "run" else f"run_{stem}"
        name = editor.project.fact(FreeNames).first_free(wanted, symbol.module, alike[0])
        place = top_statement(alike[0])
        picking = editor.need(place, "airflow.utils.operator_helpers", "make_kwargs_callable")
        call = build.template(
            "{picking}({function})(*op_args, **op_kwargs)", picking=picking, function=build.expression(text)
        )
        about = _docstring(editor, place, "Import the callable in the task, not at each parse.")
        wrapper = build.function(name, *about, *_imports(symbol), build.returns(call))
        editor.insert_above(place, wrapper.with_changes(params=build.any_parameters("op_args", "op_kwargs")))
        for named in alike:
            editor.replace(named, name)
        wrappers.append(WrappedCallable(name))
    return wrappers


def may_be_a_coroutine(project: Project, callables: Sequence[ast.expr]) -> str | None:
    """From Airflow 3.2 an operator awaits a coroutine function, and would not await its wrapper."""
    for named in callables if project.target is None or project.at_least((3, 2)) else ():
        dotted = project.names.qualified(named)
        is_known = dotted and (known_call(dotted).does != Does.UNKNOWN or project.libraries.is_plain_function(dotted))
        if not is_known and not defined_function(project.names, named):
            return f"if {text_of(named)} is an async function, its wrapper would not await it"
    return None


def reach_by_getter(editor: Editor, symbol: Symbol, uses: Sequence[ast.Name]) -> None:
    """A cached call takes a fraction of the time of an import statement."""
    for use in uses:
        if editor.project.fact(OutsideTasks).handover(use):
            cure = "import it where that work is started, and pass on what the function needs"
            raise Blocked.at(use, "a function that runs for every row, perhaps in another process, uses it", cure)
    name, place = (
        editor.project.fact(FreeNames).first_free(f"_import_{symbol.name.strip('_').lower()}", symbol.module, symbol),
        top_statement(uses[0]),
    )
    editor.insert_above(place, cached_function(editor, place, name, *_imports(symbol), build.returns(symbol.name)))
    for use in uses:
        editor.replace(use, build.call(name))


def _docstring(editor: Editor, near: ast.AST, text: str) -> list[build.Statement]:
    return [build.docstring(text)] if editor.project.workspace.styles.of(module_of(near).path).wants_docstrings else []


def _imports(symbol: Symbol) -> Sequence[build.Statement]:
    lines = [f"import {dotted}" for dotted in bare_uses(symbol).values()]
    for alias in symbol.bindings:
        statement = parent(alias)
        assert isinstance(alias, ast.alias)
        alone = (
            ast.ImportFrom(statement.module, [alias], statement.level)
            if isinstance(statement, ast.ImportFrom)
            else ast.Import([alias])
        )
        lines.append(ast.unparse(alone))
    return [*build.statements("".join(f"{line}\n" for line in sorted(set(lines)))), build.blank_line()]
