"""Where a keyword is written that reaches a call, through `**` and `default_args` too, and how it is renamed there."""

import ast
from collections.abc import Iterator

from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.holders import Holder
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import call_of, parent, statement_of, string_value
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.edit.build import Expression
from dagfix.rewrite.engine.codemod import Blocked

_BY_KEY = ("get", "pop", "setdefault")


def key_of(value: ast.AST, name: str) -> ast.AST | None:
    """The keyword, or the string, under which a value is put."""
    match outer := parent(value):
        case ast.keyword(arg=given) if given == name:
            return outer
        case ast.Dict(keys=keys, values=values):
            key = keys[values.index(value)] if value in values else None
        case ast.Assign(targets=[ast.Subscript(slice=key)]) | ast.Call(args=[key, _]):
            pass
        case _:
            key = None
    return key if string_value(key) == name else None


def values_under(module: Module, name: str) -> Iterator[ast.expr]:
    """Each that the file gives as a keyword, an entry or an attribute of this name."""
    yield from (given.value for given in module.nodes(ast.keyword) if given.arg == name)
    for mapping in module.nodes(ast.Dict):
        yield from (value for key, value in zip(mapping.keys, mapping.values, strict=True) if string_value(key) == name)
    for statement in module.nodes(ast.Assign):
        match statement.targets[0]:
            case ast.Subscript(slice=ast.Constant(value=key)) | ast.Attribute(attr=key) if key == name:
                yield statement.value


def keys_for(project: Project, value: ast.AST, name: str) -> list[ast.AST]:
    """The value's own key, and each by which the project's code takes it out again on its way."""
    own = key_of(value, name)
    if own is None:
        raise Blocked.at(value, "the argument's name is not written out", "Rename it where the dict is made.")
    graph = project.fact(FlowGraph)
    holders, found = [Holder(value)], [own]
    for holder in holders:
        for step in graph.steps(holder):
            for onward in [step] if isinstance(step, Holder) else step.beyond:
                if onward.path[-1:] == (name,) and onward not in holders:
                    holders.append(onward)
                    found += _looked_up(onward.node, name)
                elif holder.path and isinstance(onward.node, ast.arg) and onward.node.arg == name and not onward.path:
                    raise Blocked.at(onward.node, "a function of the project takes the same argument", "Rename both.")
    return list(dict.fromkeys(found))


def _looked_up(mapping: ast.AST, name: str) -> Iterator[ast.AST]:
    match outer := parent(mapping):
        case ast.Subscript(slice=key) | ast.Compare(left=key) if string_value(key) == name:
            yield key
        case ast.Attribute(attr=method) if method in _BY_KEY and (call := call_of(outer)):
            yield from (key for key in call.args[:1] if string_value(key) == name)


def remove_key(editor: Editor, key: ast.AST) -> None:
    is_statement = isinstance(parent(key), ast.Subscript | ast.Call) and not isinstance(key, ast.keyword)
    editor.remove(statement_of(key) if is_statement else key)


def give_unless_given(editor: Editor, call: ast.expr, name: str, value: Expression) -> None:
    """`**kwargs` becomes `**{name: value, **kwargs}`."""
    first, *others = (given for given in getattr(call, "keywords", ()) if not given.arg)
    if isinstance(first.value, ast.Dict) and not others:
        kept = [
            (editor.keep(key) if key else None, editor.keep(held))
            for key, held in zip(first.value.keys, first.value.values, strict=True)
        ]
    else:
        kept = [(None, editor.keep(given.value)) for given in (first, *others)]
    editor.replace(first.value, build.dictionary([(build.literal(name), value), *kept]))
    for given in others:
        editor.remove(given)


def has_fallback(call: ast.expr, name: str) -> bool:
    unpacked = (given.value for given in getattr(call, "keywords", ()) if not given.arg)
    return any(name in map(string_value, value.keys) for value in unpacked if isinstance(value, ast.Dict))
