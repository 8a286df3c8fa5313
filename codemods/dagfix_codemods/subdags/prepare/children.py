"""Gives the child DAG a `DAG(...)` call, a local name, and tasks that name it."""

import ast
from collections.abc import Iterable

from dagfix.analysis.airflow.api import builds_dag, decorator_name
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    class_around,
    function_around,
    inner_scope,
    is_docstring,
    is_inside,
    keyword,
    module_of,
    parent,
    statement_of,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.editor import Editor
from dagfix.rewrite.engine.change import Change
from dagfix_codemods.subdags.find.families import returns_of, site_of, uses_of
from dagfix_codemods.subdags.find.program import Program


def from_decorator(program: Program, operator: ast.Call) -> Change | None:
    """A parameter of a `@dag` function is a Param of the run, so it may have none."""
    given = keyword(operator, "subdag")
    calls = [value for value, _ in (program.values(given) if given else ()) if isinstance(value, ast.Call)]
    for function in (function for call in calls for function in program.sites.targets(call)):
        match function.decorator_list:
            case [ast.Call() as decorator] if decorator_name(program.names, decorator) == "dag":
                names = {node.id for node in ast.walk(decorator) if isinstance(node, ast.Name)}
                if parameters(function) or returns_of(function) or not names.isdisjoint(inner_scope(function).symbols):
                    return None
                editor, name = Editor(program.project), _unused_name(function)
                body = [statement for statement in function.body if not is_docstring(statement)]
                made = build.expression(f"f({', '.join(map(text_of, (*decorator.args, *decorator.keywords)))})")
                made = made.with_changes(
                    func=editor.need(function, "airflow", "DAG", ["airflow.models", "airflow.sdk"])
                )
                about = [editor.keep_statements(function.body[:1])] if body != function.body else []
                filled = build.with_block([made], editor.take(body), as_name=name)
                editor.replace(function, build.function(function.name, *about, filled, build.returns(name)))
                return editor.change(function, function.name, f"Build the child {function.name}() with DAG(...)")
    return None


def from_self(program: Program, operator: ast.Call) -> Change | None:
    """`self.dag` becomes a local of the method that returns it, and a parameter of the methods that that one calls."""
    given = keyword(operator, "subdag")
    made = [value for value, _ in (program.values(given) if given else ()) if isinstance(value, ast.Call)]
    statement = parent(made[0]) if len(made) == 1 and builds_dag(program.names, made[0].func) else None
    target = statement.targets[0] if isinstance(statement, ast.Assign) and len(statement.targets) == 1 else None
    owner = self_class(target.value) if isinstance(target, ast.Attribute) else None
    if not (owner and isinstance(target, ast.Attribute) and isinstance(statement, ast.Assign)):
        return None
    reads = [
        node
        for node in program.flow.holders(target)[1:]
        if isinstance(node, ast.Attribute) and node.attr == target.attr
    ]
    giving = {
        function_around(read) for read in reads if isinstance(parent(read), ast.Return) or is_inside(read, operator)
    }
    home = giving.pop() if len(giving) == 1 else None
    if home is None or any(self_class(read.value) is not owner for read in reads):
        return None
    helpers = _methods_between(program, home, {function_around(read) for read in reads} - {home})
    stores = [
        node for node in program.sites.attributes(target.attr) if self_class(node.value) is owner and node not in reads
    ]
    if helpers is None or stores != [target] or _is_overridden(program, owner, helpers):
        return None
    editor, name = Editor(program.project), _unused_name(owner)
    for read in reads:
        editor.replace(read, name)
    for method, calls in helpers.items():
        editor.add_parameter(method, 1, name)
        for call in calls:
            editor.add_item(call, name, 0)
    if function_around(statement) is home:
        editor.replace(target, name)
    elif _moves_from_the_constructor(program, editor, statement, home):
        editor.insert_first(home, build.assign(name, editor.keep(statement.value)))
        editor.remove(statement)
    else:
        return None
    return editor.change(statement, text_of(target), f"Keep the child DAG in a local of {home.name}(), not on self")


def _methods_between(
    program: Program, home: Function, readers: set[Function | None]
) -> dict[Function, list[ast.Call]] | None:
    """Each with its calls. None unless all of them are reached from `home` alone."""
    found: dict[Function, list[ast.Call]] = {}
    pending = list(readers)
    for method in pending:
        calls = program.sites.every_call(method) if method and class_around(method) is class_around(home) else None
        if not method or not calls or method.decorator_list or method.name == "__init__":
            return None
        found[method] = calls
        pending += {function_around(call) for call in calls} - {home, *pending}
    return found


def _is_overridden(program: Program, owner: ast.ClassDef, methods: Iterable[Function]) -> bool:
    heirs = [one for one in program.sites.with_heirs(owner) if one is not owner]
    return any(program.sites.defined_in(heir, method.name) for method in methods for heir in heirs)


def _is_set_once(program: Program, member: ast.Attribute) -> bool:
    """So it holds later what it holds in the constructor."""
    owner, sites = self_class(member.value), program.sites
    stores = (node for node in sites.attributes(member.attr) if not isinstance(node.ctx, ast.Load))
    return sum(owner in sites.lineage(other) if (other := self_class(node.value)) else True for node in stores) <= 1


def _moves_from_the_constructor(program: Program, editor: Editor, statement: ast.Assign, home: Function) -> bool:
    """Each parameter in it becomes the attribute that keeps it."""
    constructor = function_around(statement)
    if constructor is None or constructor.name != "__init__":
        return False
    members = (node for node in ast.walk(statement.value) if isinstance(node, ast.Attribute) and self_class(node.value))
    if not all(_is_set_once(program, member) for member in members):
        return False
    for name in (node for node in ast.walk(statement.value) if isinstance(node, ast.Name) and node.id != "self"):
        symbol = symbol_of(name)
        if symbol is None or symbol.scope.node is not constructor:
            if name.id in inner_scope(home).symbols:
                return False
            continue
        keeping = (
            one.targets[0]
            for use in symbol.uses
            if isinstance(one := parent(use), ast.Assign) and one in constructor.body
        )
        kept = next((one for one in keeping if isinstance(one, ast.Attribute) and self_class(one.value)), None)
        if kept is None or len(symbol.bindings) > 1 or not _is_set_once(program, kept):
            return False
        editor.replace(name, text_of(kept))
    return True


def bind_tasks(program: Program, operator: ast.Call) -> Change | None:
    """`dag >> task` is of Airflow 1.10. A task that got its DAG by being wired to another now names it."""
    child = site_of(program, operator).child
    body = (child.factory or module_of(child.dag).tree).body
    editor, name = Editor(program.project), child.name.id
    shifts = [
        outer
        for use in uses_of(program, child.name)
        if isinstance(outer := parent(use), ast.BinOp) and outer.left is use
    ]
    for shift in shifts:
        if isinstance(parent(shift), ast.Expr) and not isinstance(shift.right, ast.Call):
            editor.remove(statement_of(shift))
        else:
            editor.replace(shift, editor.keep(shift.right))
    tasks = program.project.fact(Tasks).built_by(body) if child.factory else ()
    loose = {task.home: None for task in tasks if not task.given("dag") and not program.dags_of(task)}
    if not loose or any(function_around(call) is not child.factory or call.lineno < child.dag.lineno for call in loose):
        return None
    for call in loose:
        editor.add_keyword(call, "dag", name)
    caveat = (
        "tasks that were only wired to the child now get its default_args"
        if keyword(child.dag, "default_args")
        else None
    )
    return editor.change(
        child.dag, f"tasks of {text_of(child.id or child.dag)}", "Give the child's tasks dag=", caveat=caveat
    )


def _unused_name(code: ast.AST) -> str:
    taken = {
        getattr(node, "id", None) or getattr(node, "arg", None)
        for node in ast.walk(code)
        if not isinstance(node, ast.keyword)
    }
    return next(name for name in ("subdag", "child_dag", "child_dag_", "child_dag__") if name not in taken)
