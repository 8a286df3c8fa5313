"""Puts the group where the operator was."""

import ast

from dagfix.analysis.python.tree import (
    block_of,
    function_around,
    is_inside,
    last_line,
    module_of,
    parent,
    span,
    statement_of,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit.blocks import column_at, fits, moved, one_per_line, step_at, unwrapped
from dagfix.rewrite.edit.draft import line_indent, range_of
from dagfix.rewrite.edit.lines import stands_alone
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.families import Site, function_called, uses_of
from dagfix_codemods.subdags.find.operators import OPERATOR
from dagfix_codemods.subdags.find.wiring import Wirings
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings.gate_and_join import Wrapper
from dagfix_codemods.subdags.write.group import Group
from dagfix_codemods.subdags.write.helper_module import use_helper


def replace_operator(migration: Migration, site: Site, group: Group, wrappers: list[Wrapper]) -> None:
    draft, call = migration.draft, site.call
    inner = site.made_by[0] if site.made_by else site.given
    for wrapper in wrappers:
        use_helper(migration.project, draft, migration.version, wrapper.name, call, module_of(site.child.dag))
    if site.made_by and inner is not site.given:
        _take_from_variable(migration, site, site.made_by[0])
    draft.keep(inner)
    _annotate(migration, site, group)
    if not wrappers and not site.factory_call and isinstance(parent(call), ast.Expr):
        draft.remove(statement_of(call))
        return
    statement = parent(call)
    if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name) and stands_alone(statement):
        # The helpers change the group in place, so they need not pile up around a long call.
        draft.write_below(statement, [wrapper.around(statement.targets[0].id) for wrapper in wrappers[1:]])
        wrappers = wrappers[:1]
    draft.save_comments(call, [inner] if inner is site.given else [])
    draft.replace(call, lambda: _laid_out(migration, site, inner, wrappers, line_indent(call), column_at(call)))


def _laid_out(
    migration: Migration, site: Site, inner: ast.expr, wrappers: list[Wrapper], indent: str, column: int
) -> str:
    text, module = migration.draft.text(inner), module_of(site.call)
    text = unwrapped(text) if fits(module, column, unwrapped(text)) else text
    if not wrappers:
        return moved(text, inner, indent, column)
    for wrapper in wrappers:
        text = wrapper.around(text)
    rest = module.text[span(site.call)[1] : module.line_start(last_line(site.call) + 1)].partition("#")[0].strip()
    # A line that was long already reads no better for a break in its middle.
    is_no_longer = "\n" not in text + text_of(site.call) and rest and len(text) <= len(text_of(site.call))
    if is_no_longer or fits(module, column + len(rest) * (indent == line_indent(site.call)), text):
        return text
    step = step_at(statement_of(site.call))
    first = _laid_out(migration, site, inner, wrappers[:-1], indent + step, len(indent + step))
    return one_per_line(wrappers[-1].name, [first, *wrappers[-1].arguments], indent, step)


def _take_from_variable(migration: Migration, site: Site, factory_call: ast.Call) -> None:
    """`child = factory(...)` moves to the operator's place, where the parent surely exists."""
    statement = statement_of(factory_call)
    target = statement.targets[0] if isinstance(statement, ast.Assign) else getattr(statement, "target", None)
    if not isinstance(target, ast.Name) or uses_of(migration.reader, target) != [site.given]:
        raise Blocked.at(factory_call, "the child DAG is also used outside its factory", "fill it in the factory")
    block = block_of(statement)
    between = [later for later in block[block.index(statement) + 1 :] if later.lineno <= site.call.lineno]
    symbols = [symbol_of(node) for node in ast.walk(factory_call) if isinstance(node, ast.Name)]
    bindings = [binding for symbol in symbols if symbol for binding in symbol.bindings]
    if any(
        is_inside(binding, later) and not is_inside(binding, statement_of(site.call))
        for binding in bindings
        for later in between
    ):
        raise Blocked.at(factory_call, "the factory's arguments change before the operator is made")
    migration.draft.remove(statement, staying=factory_call)


def follow_uses(migration: Migration, site: Site) -> None:
    """Of the operator's value, which is now a group."""
    draft, wirings = migration.draft, migration.project.fact(Wirings)
    own = [wirings.of((task.call, task.frame)) for task in site.occurrences]
    for attribute in dict.fromkeys(attribute for wiring in own for attribute in wiring.attributes):
        is_sure = [value for value, _ in migration.reader.values(attribute.value)] == [site.call]
        if attribute.attr != "task_id" or not is_sure or not isinstance(attribute.ctx, ast.Load):
            raise Blocked.at(attribute, "the operator is used as a task in a way that a TaskGroup cannot be")
        draft.patch(range_of(attribute), lambda text: text.removesuffix("task_id") + "group_id")
    for chain in (chain for wiring in own for chain in wiring.chains):
        migration.require((2, 2), chain, "a group in chain()")


def _annotate(migration: Migration, site: Site, group: Group) -> None:
    draft, function = migration.draft, function_around(site.call)
    for call in site.made_by[:-1]:
        if returns := function_called(site.reader, call).returns:
            draft.replace(returns, group.class_name(returns))
    for annotation in (function and function.returns, getattr(statement_of(site.call), "annotation", None)):
        is_plain = isinstance(annotation, ast.Name | ast.Attribute | ast.Constant) and OPERATOR in text_of(annotation)
        names = [annotation] if annotation and is_plain else ast.walk(annotation) if annotation else []
        for name in names:
            if is_plain or (isinstance(name, ast.Name) and name.id == OPERATOR):
                draft.replace(name, group.class_name(name))
