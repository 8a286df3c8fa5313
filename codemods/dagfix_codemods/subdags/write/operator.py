"""Puts the group where the operator was."""

import ast

from dagfix.analysis.python.tree import (
    block_of,
    function_around,
    is_inside,
    last_name,
    module_of,
    parent,
    statement_of,
    string_value,
    symbol_of,
)
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.build import Expression, Operand
from dagfix.rewrite.edit.lines import stands_alone
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.families import Site, function_called, uses_of
from dagfix_codemods.subdags.find.operators import OPERATOR
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings.gate_and_join import Wrapper
from dagfix_codemods.subdags.write.group import task_group_class
from dagfix_codemods.subdags.write.helper_module import use_helper

_OF_A_CONTAINER = ("keys", "index", "count", "remove", "sort", "reverse")


def replace_operator(migration: Migration, site: Site, wrappers: list[Wrapper]) -> None:
    editor, call, statement = migration.editor, site.call, parent(site.call)
    inner = site.made_by[0] if site.made_by else site.given
    for wrapper in wrappers:
        use_helper(editor, migration.version, wrapper.name, call, module_of(site.child.dag))
    if site.made_by and inner is not site.given:
        _take_from_variable(migration, site, site.made_by[0])
    _annotate(migration, site)
    if not wrappers and not site.factory_call and isinstance(statement, ast.Expr):
        editor.remove(statement)
        return
    if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name) and stands_alone(statement):
        # The helpers change the group in place, so they need not pile up around a long call.
        calls = (_wrapped(statement.targets[0].id, [wrapper]) for wrapper in wrappers[1:])
        editor.insert_below(statement, *map(build.statement, calls))
        wrappers = wrappers[:1]
    editor.replace(call, _wrapped(editor.keep(inner), wrappers))


def _wrapped(group: Operand, wrappers: list[Wrapper]) -> Expression:
    for name, arguments in wrappers:
        group = build.call(name, group, **dict(arguments))
    return build.name(group)


def _take_from_variable(migration: Migration, site: Site, factory_call: ast.Call) -> None:
    """`child = factory(...)` moves to the operator's place, where the parent surely exists."""
    statement = statement_of(factory_call)
    target = statement.targets[0] if isinstance(statement, ast.Assign) else getattr(statement, "target", None)
    if not isinstance(target, ast.Name) or uses_of(migration.program, target) != [site.given]:
        raise Blocked.at(factory_call, "the child DAG is also used outside its factory", "fill it in the factory")
    block = block_of(statement)
    between = [later for later in block[block.index(statement) + 1 :] if later.lineno <= site.call.lineno]
    symbols = [symbol_of(node) for node in ast.walk(factory_call) if isinstance(node, ast.Name)]
    for binding in (binding for symbol in symbols if symbol for binding in symbol.bindings):
        if any(is_inside(binding, later) for later in between) and not is_inside(binding, statement_of(site.call)):
            reason = "the factory's arguments change before the operator is made"
            raise Blocked.at(binding, reason, "call the factory in the operator's arguments")
    migration.editor.remove(statement)


def follow_uses(migration: Migration, site: Site) -> None:
    """Of the operator's value, which is now a group."""
    own = [site.program.wirings.of((task.call, task.frame)) for task in site.occurrences]
    for attribute in dict.fromkeys(attribute for wiring in own for attribute in wiring.attributes):
        values = [value for value, _ in migration.program.values(attribute.value)]
        if attribute.attr in _OF_A_CONTAINER and site.call not in values:
            continue
        if attribute.attr != "task_id" or values != [site.call] or not isinstance(attribute.ctx, ast.Load):
            reason = "the operator is used as a task in a way that a TaskGroup cannot be"
            raise Blocked.at(attribute, reason, "give that to the operator or the child's tasks as an argument")
        migration.editor.rename(attribute, "group_id")
    for chain in (chain for wiring in own for chain in wiring.chains):
        migration.require((2, 2), chain, "a group in chain()")


def _annotate(migration: Migration, site: Site) -> None:
    function = function_around(site.call)
    stale = [function_called(site.program, call).returns for call in site.made_by[:-1]]
    for annotation in filter(
        None, (function and function.returns, getattr(statement_of(site.call), "annotation", None))
    ):
        nodes = (node for node in ast.walk(annotation) if isinstance(node, ast.expr))
        stale += [node for node in nodes if OPERATOR in (last_name(node), string_value(node))]
    for node in (node for node in stale if node and node not in migration.edited):
        migration.edited.add(node)
        migration.editor.replace(node, task_group_class(migration, node))
