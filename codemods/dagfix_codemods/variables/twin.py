"""A helper that gives values both to fields and to code that needs them gets a twin, which gives templates."""

import ast
from collections.abc import Iterable, Sequence
from itertools import count

from dagfix.analysis.airflow.lookups import Read
from dagfix.analysis.flow.calls import defaults
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_module
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import (
    call_of,
    inner_scope,
    is_inside,
    last_line,
    module_of,
    symbol_of,
)
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.edit.free_names import FreeNames
from dagfix.rewrite.edit.lines import edited_text
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.variables.changes import gain, try_around
from dagfix_codemods.variables.labels import RETURNS, label_shared
from dagfix_codemods.variables.templates import Templates, templates_for
from dagfix_codemods.variables.writing import write_templates

_MOST_LINES_COPIED = 30


def twin_of(project: Project, function: Function, reads: Sequence[Read]) -> Change | None:
    """For the calls whose results only go into fields, with all of the function's parse-time `reads` as templates."""
    symbol = symbol_of(function)
    if symbol is None or not _can_be_copied(project, function, symbol):
        return None
    calls = filter(None, map(call_of, project.names.references(symbol)))
    by_call = {call: found for call in calls if (found := _templates_at(project, function, call, reads))}
    if not by_call:
        return None
    merged = [_merged(each) for each in zip(*by_call.values(), strict=True)]
    name, editor = _twin_name(project, symbol, by_call), Editor(project)
    editor.insert_below(function, build.comment(RETURNS), _copy(project, function, name, merged))
    editor.hold(function)
    files = 0
    for call in by_call:
        files |= project.phases.parsing(call)
        editor.rename(call.func, name)
        for alias in _imports_of(call.func, symbol):
            editor.add_import_beside(alias, imported_module(alias), name)
    holders = {node for found in merged for node in found.flow.holders if not is_inside(node, function)}
    label_shared(editor, holders, ())
    return editor.change(
        function,
        f"{function.name}()",
        f"Give fields templates from {name}(), a twin of {function.name}()",
        **gain(project, reads, files),
        caveat=next(filter(None, (found.caveat(project) for found in merged)), None),
        templated_keys=tuple(key for found in merged for key in found.unrendered_keys(project)),
    )


def _copy(project: Project, function: Function, name: str, templates: Sequence[Templates]) -> build.Statement:
    editor = Editor(project)
    write_templates(editor, [site for found in templates for site in found.written(project)])
    for block in filter(None, dict.fromkeys(try_around(found.read) for found in templates)):
        if len(block.body) == sum(is_inside(found.read.call, block) for found in templates):
            editor.replace(block, editor.keep_statements(block.body))
    [copy] = build.statements(edited_text(function, editor.change(function, "", "").edits) + "\n")
    return copy.with_changes(name=build.name(name))


def _can_be_copied(project: Project, function: Function, symbol: Symbol) -> bool:
    is_plain = isinstance(function, ast.FunctionDef) and not function.decorator_list and len(symbol.bindings) == 1
    is_short = last_line(function) - function.lineno < _MOST_LINES_COPIED
    if not is_plain or not is_short or symbol.scope.outer or project.exposure.of(symbol):
        return False
    has_state = inner_scope(function).declared or any(
        not isinstance(default, ast.Constant | ast.Name) for default in defaults(function).values()
    )
    return not has_state and not any(is_inside(use, function) for use in symbol.uses)


def _templates_at(project: Project, function: Function, call: ast.Call, reads: Sequence[Read]) -> list[Templates]:
    phases, own = project.phases, symbol_of(function)
    if not phases.parsing(call) or phases.may_run_in_task(call) or not own or not _is_direct(project, call.func, own):
        return []
    try:
        found = [templates_for(project, read, ((function, call),)) for read in reads]
        for each in found:
            each.written(project)
    except Blocked:
        return []
    # A name in the function that is taken apart would keep its read.
    return [] if any(each.flow.obstacles or each.holder for each in found) else found


def _is_direct(project: Project, reference: ast.expr, symbol: Symbol) -> bool:
    """The twin can be reached the same way: not by way of a module that imports the function in turn."""
    own = symbol_of(reference)
    takers = project.names.takers(symbol)
    return own is symbol or reference in takers or (own is not None and all(one in takers for one in own.bindings))


def _imports_of(reference: ast.expr, symbol: Symbol) -> list[ast.alias]:
    own = symbol_of(reference)
    return [one for one in own.bindings if isinstance(one, ast.alias)] if own and own is not symbol else []


def _merged(for_each_call: Sequence[Templates]) -> Templates:
    merged = Templates(for_each_call[0].read)
    for found in for_each_call:
        merged.flow.include(found.flow)
    merged.sites = [(for_each_call[0].sites[0][0], merged.flow.fields)]
    return merged


def _twin_name(project: Project, symbol: Symbol, calls: Iterable[ast.Call]) -> str:
    names, modules = project.fact(FreeNames), [symbol.module, *map(module_of, calls)]
    wishes = (f"{symbol.name}_as_template{'' if number == 1 else number}" for number in count(1))
    return next(
        name
        for name in wishes
        if all(names.is_free(name, module) for module in modules) and names.reserve(name, modules, symbol)
    )
