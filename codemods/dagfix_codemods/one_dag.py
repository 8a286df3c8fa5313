"""Lets a file that builds many DAGs in a loop build only the one that a task needs.

## What it does
Where a loop builds a DAG whose id can be told before it is built, the loop gets a test of
`get_parsing_context().dag_id`, and skips every other DAG. The DAG processor still builds them all.

## Why
A worker parses the whole file before each task, and throws away all the DAGs but one.

## What it leaves
- Everything before Airflow 2.4, and a file with a SubDAG, whose tasks give another id.
- A loop over fewer than five written items, or one that was seen to build fewer than five DAGs.
- A DAG whose id takes a call to compute, or comes from a name that its factory assigns twice.

## Safety
It always needs a decision. In a worker the other DAGs are missing, so code that looks at them, or relies on something
that building them does, would fail there. The proof loads the file as the DAG processor does, and cannot see that.
"""

import ast
from collections.abc import Iterator
from contextlib import suppress

from dagfix.analysis.airflow.dags import Dags
from dagfix.analysis.flow.callsites import CallSites
from dagfix.analysis.flow.inlining import AtTheCall, CannotBeSpelt
from dagfix.analysis.flow.repetition import loop_around
from dagfix.analysis.flow.values import follow
from dagfix.analysis.measured import Measured
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    ancestors,
    argument,
    function_around,
    is_inside,
    parent,
    symbol_of,
)
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.editor import Editor
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.engine.saving import Saving

_MANY = 5
_TEXT_METHODS = frozenset({"format", "lower", "upper", "replace", "strip", "title", "get"})


def find(project: Project) -> Iterator[Change]:
    if not project.at_least((2, 4)):
        return
    for module in project.loaded_modules:
        for dag in project.fact(Dags).in_module(module) if "dag" in module.text.lower() else ():
            given = argument(dag, 0, "dag_id") if isinstance(dag, ast.Call) else None
            if given and not isinstance(given, ast.Constant):
                for built, dag_id in _in_loops(project, dag, given):
                    with suppress(Blocked):
                        yield from _skip_the_others(project, built, dag_id)


def _in_loops(project: Project, built: ast.AST, dag_id: ast.expr) -> Iterator[tuple[ast.AST, ast.expr]]:
    """What a loop runs to build the DAG, with its id in the names of that loop."""
    factory = function_around(built)
    if loop_around(built) or (isinstance(owner := parent(built), Function) and loop_around(owner)):
        yield built, dag_id
    elif factory and not factory.decorator_list:
        for call in project.fact(CallSites).calls(factory) or ():
            with suppress(CannotBeSpelt):
                if loop_around(call):
                    yield call, AtTheCall(project.fact(CallSites), factory, call, _unknown_there).spell(dag_id)


def _unknown_there(_: ast.Name) -> ast.expr:
    raise CannotBeSpelt


def _skip_the_others(project: Project, built: ast.AST, dag_id: ast.expr) -> Iterator[Change]:
    loop = next((outer for outer in ancestors(built) if isinstance(outer, ast.For | ast.While)), None)
    files = project.phases.parsing(built)
    calls = (node.func for node in ast.walk(dag_id) if isinstance(node, ast.Call))
    is_plain = all(isinstance(callee, ast.Attribute) and callee.attr in _TEXT_METHODS for callee in calls)
    if not isinstance(loop, ast.For) or not files or not is_plain or isinstance(loop_around(built), ast.expr):
        return
    texts = [project.sources[path].text for file in project.phases.paths(files) for path in project.loads(file)]
    if any("get_parsing_context" in text or "SubDagOperator" in text for text in texts):
        return
    statement = next((one for one in loop.body if is_inside(built, one)), None)
    names = [symbol for node in ast.walk(dag_id) if isinstance(node, ast.Name) and (symbol := symbol_of(node))]
    if statement is None or any(is_inside(binding, statement) for symbol in names for binding in symbol.bindings):
        return
    if (saving := _saving(project, loop, files)) is None:
        return
    editor, home = Editor(project), "airflow.sdk" if project.at_least((3, 0)) else "airflow.utils.dag_parsing_context"
    test = build.template(
        "{context}().dag_id not in (None, {id})",
        context=editor.need(loop, home, "get_parsing_context"),
        id=build.expression(ast.unparse(dag_id)),
    )
    editor.insert_above(statement, build.statements("if skip:\n    continue\n")[0].with_changes(test=test))
    yield editor.change(
        loop,
        ast.unparse(dag_id),
        "Build only the DAG that a task needs",
        gain="a worker builds one DAG, not all of the loop's",
        saves=saving,
        caveat="in a worker the loop's other DAGs are no longer built, so nothing may rely on them there",
    )


def _saving(project: Project, loop: ast.For, files: int) -> Saving | None:
    """None for a loop that builds few DAGs."""
    parses = [parse for path in project.phases.paths(files) if (parse := project.costs.files.get(path))]
    work = project.fact(Measured).work(loop, files)
    if work and all(parse.is_whole for parse in parses):
        dags = max(parse.dags for parse in parses)
        return Saving(len(parses), 0, work.seconds / len(parses) * (1 - 1 / dags)) if dags >= _MANY else None
    items = follow(project.names, loop.iter)
    return Saving(files.bit_count()) if len(getattr(items, "elts", range(_MANY))) >= _MANY else None
