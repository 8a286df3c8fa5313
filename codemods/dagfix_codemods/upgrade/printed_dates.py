"""Keeps the `T` in a run's date that is printed as it is.

## What it does

For code from before Airflow 2.8, `{{ logical_date }}` becomes `{{ logical_date.isoformat() }}`. So do the ends of the
interval, dates worked out from these, and such a date in an f-string or in `str()`.

## Why

Those versions came with pendulum 2, which prints `2024-01-01T00:00:00+00:00`. Pendulum 3 prints a space for the `T`.
That splits a command's argument in two, and changes paths and keys.

## What it leaves

Log lines, templates of a DAG with `render_template_as_native_obj`, and a date that is first handed to a helper.

## Safety

The text is the one that pendulum 2 gave.
"""

import ast
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.airflow.jinja import Node
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import ancestors, last_name, parent, symbol_of
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.contexts import Contexts, names_key
from dagfix_codemods.upgrade.fixes import Fix, changes, is_from_before, modules_with
from dagfix_codemods.upgrade.templates import Rendered, TemplateFix, Templates, template_changes

_TITLE = "Print the date as pendulum 2 did"
_DATES = ("logical_date", "execution_date", "data_interval_start", "data_interval_end")
_GIVE_A_DATE = ("add", "subtract", "replace", "set", "start_of", "end_of", "in_timezone", "in_tz", "astimezone")
_LOGS = ("print", "debug", "info", "warning", "error", "exception")
_NATIVE = "render_template_as_native_obj"


def find(project: Project) -> Iterator[Change | Skip]:
    if is_from_before(project, (2, 8)):
        yield from template_changes(_in_templates(project))
        yield from changes(project, _in_python(project))


def _in_templates(project: Project) -> Iterator[TemplateFix]:
    for rendered in project.fact(Templates).with_words(_DATES):
        template = rendered.template
        for node in template.nodes:
            if node.is_printed and _is_a_date(node, template.uses) and not _may_be_native(project, rendered):
                code = template.code(node)
                # Only the ends are touched, since what lies between may be put together from pieces.
                is_tight = node.kind in ("Name", "Call")
                if not is_tight:
                    yield TemplateFix(rendered, node.start, node.start + 1, f"({code[0]}", _TITLE)
                closing = f"{code[-1]}{'' if is_tight else ')'}.isoformat()"
                yield TemplateFix(rendered, node.end - 1, node.end, closing, _TITLE)


def _is_a_date(node: Node, from_context: list[Node]) -> bool:
    match node.kind, node.inner:
        case "Name", _:
            return node.name in _DATES and node in from_context
        case "Call", [Node(name=method, operand=Node() as date), *_]:
            return method in _GIVE_A_DATE and _is_a_date(date, from_context)
        case "Add" | "Sub", [date, span]:
            return span.path[-2:] == ("timedelta", "()") and _is_a_date(date, from_context)
        case "CondExpr", _:
            return all(_is_a_date(part, from_context) for part in node.inner if part.role != "test")
    return False


def _may_be_native(project: Project, rendered: Rendered) -> bool:
    keywords = project.fact(Mappings).keywords
    return any(_NATIVE in keywords(dag).values if dag else modules_with(project, _NATIVE) for dag in rendered.dags)


def _in_python(project: Project) -> Iterator[Fix]:
    reads = (read for key in _DATES for read in project.fact(Contexts).reads(key) if names_key(read.node, key))
    for read in (read for read in reads if read.is_sure and not read.is_shared):
        for node in _holders(read.node):
            calls = (outer for outer in ancestors(node) if isinstance(outer, ast.Call))
            if _is_printed(node) and not any(last_name(call.func) in _LOGS for call in calls):
                yield Fix(node, _TITLE, partial(_as_iso, node))


def _holders(read: ast.AST) -> list[ast.expr]:
    """The look-up, and the uses of a variable that holds nothing else."""
    statement = parent(read)
    target = statement.targets[0] if isinstance(statement, ast.Assign) else read
    symbol = symbol_of(target) if isinstance(target, ast.Name | ast.arg) else None
    uses: list[ast.expr] = [*symbol.uses] if symbol and len(symbol.bindings) == 1 else []
    return [read, *uses] if isinstance(read, ast.expr) else uses


def _is_printed(node: ast.expr) -> bool:
    match parent(node):
        case ast.FormattedValue(conversion=-1, format_spec=None) | ast.Call(func=ast.Name(id="str"), args=[_]):
            return True
    return False


def _as_iso(node: ast.expr, editor: Editor) -> None:
    outer = parent(node)
    editor.replace(
        outer if isinstance(outer, ast.Call) else node, build.call(build.attribute(editor.keep(node), "isoformat"))
    )
