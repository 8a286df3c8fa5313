"""Writes a helper's one expression in the place of its call."""

import ast
from functools import partial

from dagfix.analysis.airflow.api import builds_dag
from dagfix.analysis.flow.calls import defaults
from dagfix.analysis.flow.inlining import AtTheCall, CannotBeSpelt, only_result
from dagfix.analysis.flow.values import follow
from dagfix.analysis.python.import_graph import imported_module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import function_around, keyword, module_of, parent, symbol_of
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.editor import Editor
from dagfix.rewrite.edit.lazy import code
from dagfix.rewrite.engine.change import Change
from dagfix_codemods.subdags.find.program import Program


def inline_dag_helper(program: Program, operator: ast.Call) -> Change | None:
    """A helper that builds every DAG of the project stays for the others."""
    given = keyword(operator, "subdag")
    for value, frame in program.values(given) if given else ():
        is_dag = isinstance(value, ast.Call) and builds_dag(program.names, value.func)
        result = only_result(frame.function) if frame and is_dag else None
        if frame and result and follow(program.names, result) is value:
            editor = Editor(program.project)
            _inline(program, editor, frame.function, frame.call, result)
            title = f"Build the child DAG without {frame.function.name}(), so that it can become a group"
            return editor.change(frame.call, ast.unparse(frame.call), title)
    return None


def inline_wrapper(program: Program, operator: ast.Call) -> Change | None:
    """A wrapper that is given the child, or its factory, serves children that each need their own change."""
    wrapper = function_around(operator)
    result = only_result(wrapper) if wrapper and not wrapper.decorator_list else None
    calls = program.sites.every_call(wrapper) if wrapper and result else None
    if not (wrapper and result and calls) or follow(program.names, result) is not operator:
        return None
    editor = Editor(program.project)
    for call in calls:
        _inline(program, editor, wrapper, call, result)
    editor.remove(wrapper)
    # The callers' imports go with their last use. Any other would now fail.
    symbol = symbol_of(wrapper)
    for alias in program.names.takers(symbol) if symbol else ():
        if isinstance(alias, ast.alias) and (imported := symbol_of(alias)) and not imported.uses:
            editor.remove_import(alias)
    return editor.change(operator, wrapper.name, f"Write out each SubDagOperator of {wrapper.name}()")


def _inline(program: Program, editor: Editor, function: Function, call: ast.Call, result: ast.expr) -> None:
    # A default was worked out at the `def`, and its names may have changed since.
    parts = (part for default in defaults(function).values() for part in ast.walk(default))
    if any(len(symbol.bindings) > 1 for symbol in filter(None, map(symbol_of, parts))):
        raise CannotBeSpelt
    there = AtTheCall(program.sites, function, call, partial(_imported, editor, call))
    spelt = there.spell(result)
    if not there.keeps_every_call():
        raise CannotBeSpelt
    editor.replace(call, build.expression(ast.unparse(spelt)))


def _imported(editor: Editor, call: ast.Call, name: ast.Name) -> ast.expr:
    """From where the helper's file has it; or else from that file, as the caller imports the helper."""
    symbol, helper = symbol_of(name), symbol_of(call.func)
    if symbol is None or symbol.module is module_of(call) or symbol.scope.outer or len(symbol.bindings) > 1:
        raise CannotBeSpelt
    binding = symbol.bindings[0]
    if isinstance(binding, ast.alias) and not imported_module(binding).startswith("."):
        is_from = isinstance(parent(binding), ast.ImportFrom)
        if not is_from and "." in binding.name:
            raise CannotBeSpelt
        spelling = editor.need(call, imported_module(binding), binding.name if is_from else None)
    elif helper and isinstance(helper.bindings[0], ast.alias):
        spelling = editor.need(call, imported_module(helper.bindings[0]), name.id)
    elif isinstance(call.func, ast.Attribute) and editor.project.names.origins(call.func):
        return ast.Attribute(call.func.value, name.id)
    else:
        raise CannotBeSpelt
    return ast.parse(code(spelling), mode="eval").body
