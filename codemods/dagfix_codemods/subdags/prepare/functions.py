"""Gives the migration a plain function of its own: from a subclass of the operator, or from a shared factory."""

import ast

from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.python.import_graph import imported_module
from dagfix.analysis.python.tree import (
    call_of,
    class_around,
    function_around,
    is_docstring,
    is_inside,
    keyword,
    last_name,
    module_of,
    parent,
    string_value,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.editor import Editor
from dagfix.rewrite.edit.free_names import FreeNames
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.families import Site, other_uses, returns_of, site_of, unpacked_places
from dagfix_codemods.subdags.find.operators import is_airflows_own, operator_calls
from dagfix_codemods.subdags.find.program import Program

_ONLY_FOR_THE_UI = ("ui_color", "ui_fgcolor")
_NEVER_DEFAULTS = ("task_id", "dag", "default_args", "params", "subdag")


def class_to_function(program: Program, operator: ast.Call) -> Change | None:
    """For a subclass that only works out the operator's arguments. The function keeps its name."""
    definition = program.project.classes.definition(operator.func)
    symbol = symbol_of(definition) if definition else None
    if not definition or not symbol or len(definition.bases) != 1 or definition.decorator_list:
        return None
    members = [one for one in definition.body if not is_docstring(one) and not _is_for_the_ui(one)]
    is_only_called = all(call_of(use) or is_inside(use, definition) for use in program.names.references(symbol))
    if (
        len(members) != 1
        or not isinstance(members[0], ast.FunctionDef)
        or members[0].name != "__init__"
        or not is_only_called
    ):
        return None
    constructor = members[0]
    *steps, last = constructor.body
    passing = last.value if isinstance(last, ast.Expr) else None
    own = symbol_of(parameters(constructor)[0])
    if not isinstance(passing, ast.Call) or last_name(passing.func) != "__init__" or not own:
        return None
    own_uses = (*own.uses, *(use for use in symbol.uses if is_inside(use, definition)))
    if (
        any(use not in ast.walk(passing.func) for use in own_uses)
        or returns_of(constructor)
        or {*map(last_name, constructor.decorator_list)} - {"apply_defaults"}
        or _takes_defaults(program, definition, constructor)
    ):
        return None
    editor = Editor(program.project)
    given = ", ".join(text_of(one) for one in (*passing.args, *passing.keywords))
    made = build.returns(build.expression(f"{text_of(definition.bases[0])}({given})"))
    about = (
        [editor.keep_statements(definition.body[:1])] * is_docstring(definition.body[0])
        if not any(map(is_docstring, steps))
        else []
    )
    header = build.statements(f"def f({ast.unparse(constructor.args).partition(',')[2].strip()}): pass\n")[0]
    body = [*about, *([editor.keep_statements(steps)] if steps else []), made]
    editor.replace(definition, build.function(definition.name, *body).with_changes(params=getattr(header, "params")))  # noqa: B009
    return editor.change(definition, definition.name, f"Make {definition.name} a function, so that it can give a group")


def _is_for_the_ui(member: ast.stmt) -> bool:
    return isinstance(member, ast.Assign) and last_name(member.targets[0]) in _ONLY_FOR_THE_UI


def _takes_defaults(program: Program, definition: ast.ClassDef, constructor: ast.FunctionDef) -> bool:
    """Airflow fills an operator's parameters from `default_args`, and not a function's."""
    project, names = program.project, {one.arg for one in parameters(constructor)[1:]}
    looked_up = set(map(string_value, ast.walk(constructor)))
    for call in (call for call in operator_calls(project) if project.classes.definition(call.func) is definition):
        defaults = program.dags.default_args(call)
        missing = names.difference(program.sites.arguments(constructor, call), _NEVER_DEFAULTS)
        if not all(map(defaults.lacks, missing)):
            return True
        # These two arrive merged with the DAG's.
        inherited = (value for dag in program.dags.dags(call).found for value in program.mappings.keywords(dag).values)
        if not (names | looked_up).isdisjoint({"default_args", "params"}.intersection(inherited)):
            return True
    return False


def name_the_parent(program: Program, operator: ast.Call) -> Change | None:
    """`dag` and `task_group` come out of a wrapper's `**kwargs`, so that the group can be given them."""
    wrapper, names = function_around(operator), unpacked_places(program, operator)
    rest = symbol_of(wrapper.args.kwarg) if wrapper and wrapper.args.kwarg else None
    if not (wrapper and rest and names) or not set(names) <= program.mappings.keywords(operator).certain:
        return None
    taken = {getattr(node, "id", None) for node in ast.walk(wrapper)} | {one.arg for one in parameters(wrapper)}
    if [parent(parent(use) or use) for use in rest.uses] != [operator] or not taken.isdisjoint(names):
        return None
    editor = Editor(program.project)
    for name in names:
        position = len(parameters(wrapper)) + bool(wrapper.args.vararg)
        editor.add_parameter(wrapper, position, name, default=build.literal(None))
        editor.add_keyword(operator, name, name, after=keyword(operator, "subdag"))
    return editor.change(operator, wrapper.name, f"Give {wrapper.name}() a parameter for {' and '.join(names)}")


def copy_factory(program: Program, operator: ast.Call) -> Change | None:
    """For a factory that also builds a DAG of its own. The children get the copy."""
    site = site_of(program, operator)
    factory, project = site.child.factory, program.project
    if factory is None or class_around(factory) or function_around(factory):
        return None
    sites = [one for call in operator_calls(project) if (one := _site(program, call)) and one.child.factory is factory]
    if all(project.layout.is_test(module_of(use).path) for use in other_uses(program, factory, sites)):
        return None
    editor, calls = Editor(project), {one.factory_call: None for one in sites if one.factory_call}
    name = project.fact(FreeNames).first_free(f"{factory.name}_group", module_of(factory), factory)
    editor.insert_below(factory, build.statements(text_of(factory) + "\n")[0].with_changes(name=build.name(name)))
    for call in calls:
        editor.rename(call.func, name)
        imported = symbol_of(call.func)
        for alias in imported.bindings if imported else ():
            if isinstance(alias, ast.alias) and isinstance(parent(alias), ast.ImportFrom):
                editor.add_import_beside(alias, imported_module(alias), name)
    title = f"Give the SubDAGs a copy of {factory.name}(), which also builds a DAG of its own"
    return editor.change(factory, factory.name, title)


def _site(program: Program, call: ast.Call) -> Site | None:
    try:
        return site_of(program, call) if is_airflows_own(program.project, call) else None
    except Blocked:
        return None
