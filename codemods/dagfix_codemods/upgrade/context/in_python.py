"""Rewrites the Python code that reads a key which is gone."""

import ast
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.flow.calls import defaults, parameters
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.strings import known_text
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import inner_scope, last_name, module_of, parent, symbol_of
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Skip
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.upgrade.context.keys import (
    EVERYDAY_WORDS,
    NoReplacement,
    Replacement,
    removed,
    replacement,
    title_for,
)
from dagfix_codemods.upgrade.contexts import Contexts, Read, names_key, owner_of
from dagfix_codemods.upgrade.fixes import Fix, left

GONE = "a key of the context is gone"
_UNSEEN = "it is not seen whether this is a task's context"


def python_fixes(project: Project) -> Iterator[Fix | Skip]:
    for key in sorted(removed(project)):
        for read in project.fact(Contexts).reads(key):
            if project.may_change(module_of(read.node).path) and (read.is_sure or key not in EVERYDAY_WORDS):
                yield from filter(None, [_fix(project, key, read)])


def _fix(project: Project, key: str, read: Read) -> Fix | Skip | None:
    node, title = read.node, f"The context has no {key}"
    is_format = isinstance(node, ast.Call) and last_name(node.func) == "format"
    if is_format and not _is_a_field(project, node, key):
        return None
    try:
        new = replacement(project, key, read.dags)
    except NoReplacement as missing:
        return left(node, title, GONE, str(missing))
    if isinstance(node, ast.Compare) and isinstance(node.left, ast.Constant) and not read.is_shared:
        return Fix(node, title_for(key), partial(Editor.rename, node=node.left, name=new.needs[0]))
    if not names_key(node, key):
        return left(node, title, GONE, f"Use the value of {new.in_jinja}.")
    if read.is_shared or (isinstance(node, ast.arg) and _is_passed_by_the_project(project, node)):
        return left(
            node, title, GONE, f"Your own code also gives this a value. Where it is the context's, use {new.in_jinja}."
        )
    write = partial(_parameter, node, new) if isinstance(node, ast.arg) else partial(_lookup, node, new)
    return Fix(node, title_for(key), write, new.caveat if read.is_sure else _UNSEEN)


def _is_a_field(project: Project, call: ast.AST, key: str) -> bool:
    match call:
        case ast.Call(func=ast.Attribute(value=pattern)):
            return f"{{{key}" in known_text(project.names, pattern).replace("{{", "")
    return False


def _is_passed_by_the_project(project: Project, parameter: ast.arg) -> bool:
    function, sites = _code_of(parameter), project.fact(FlowGraph).sites
    if not isinstance(function, Function) or not sites.is_plain(function):
        return False
    calls = (call for use in sites.uses(function) if isinstance(call := parent(use), ast.Call) and call.func is use)
    real = (call for call in calls if not project.layout.is_test(module_of(call).path))
    return any(parameter.arg in sites.arguments(function, call) for call in real)


def _lookup(node: ast.AST, new: Replacement, editor: Editor) -> None:
    assert isinstance(node, ast.Subscript | ast.Call)
    if new.is_a_key:
        editor.rename(node.slice if isinstance(node, ast.Subscript) else node.args[0], new.needs[0])
        return
    parts = {name: build.subscript(editor.keep(owner_of(node)), build.literal(name)) for name in new.needs}
    editor.replace(node, build.template(new.in_python, **parts))


def _parameter(parameter: ast.arg, new: Replacement, editor: Editor) -> None:
    """A new parameter would take its key out of `**kwargs`, so a function that uses those gets the value from there."""
    code, symbol = _code_of(parameter), symbol_of(parameter)
    assert symbol
    rest = symbol_of(code.args.kwarg) if code.args.kwarg else None
    uses_rest = bool(rest and rest.uses)
    taken = {node.id for node in ast.walk(code) if isinstance(node, ast.Name)} | set(inner_scope(code).symbols)
    editor.hold(code)
    if new.is_a_key and not uses_rest and new.needs[0] not in taken:
        for node in (*symbol.bindings, *symbol.uses):
            editor.rename(node, new.needs[0])
        return
    if not isinstance(code, Function):
        raise Blocked.at(parameter, GONE, f"Take {', '.join(new.needs)} in its place, and use {new.in_jinja}.")
    named, parts = [one.arg for one in parameters(code)], {}
    position = sorted(
        [*parameters(code), *filter(None, [code.args.vararg])], key=lambda one: (one.lineno, one.col_offset)
    ).index(parameter)
    for name in new.needs:
        if name not in named and rest and uses_rest:
            parts[name] = build.subscript(rest.name, build.literal(name))
            continue
        if name not in named and name in taken:
            raise Blocked.at(
                parameter, GONE, f"The function has a {name} of its own. Use the context's {new.in_jinja}."
            )
        if name not in named:
            editor.add_parameter(
                code, position, name, default=build.literal(None) if parameter.arg in defaults(code) else None
            )
        parts[name] = build.name(name)
    editor.remove(parameter)
    if symbol.uses:
        editor.insert_first(code, build.assign(parameter.arg, build.template(new.in_python, **parts)))


def _code_of(parameter: ast.arg) -> Function | ast.Lambda:
    code = parent(parent(parameter) or parameter)
    assert isinstance(code, Function | ast.Lambda)
    return code
