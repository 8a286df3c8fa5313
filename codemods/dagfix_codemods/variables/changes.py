"""The two rewrites of a read: a template, and a read on first use. One change may need both."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from dagfix.analysis.airflow.lookups import Read
from dagfix.analysis.flow.constants import Constant, conflicting_write, constant_holding
from dagfix.analysis.flow.values import UNKNOWN, changes_in_place
from dagfix.analysis.project import Project
from dagfix.analysis.python.caught_errors import guard_of
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import (
    ancestors,
    function_around,
    keyword,
    module_of,
    scope_of,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit import Editor
from dagfix.rewrite.engine.change import Change
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.engine.wording import dag_files
from dagfix_codemods.first_use.plan import Plan, plan
from dagfix_codemods.first_use.write import write_plan
from dagfix_codemods.variables.carrier import Carrier
from dagfix_codemods.variables.fields import Field
from dagfix_codemods.variables.flow import Flow, Tracer
from dagfix_codemods.variables.spelling import Part, Spelling, narrowed, spell
from dagfix_codemods.variables.strings import has_jinja
from dagfix_codemods.variables.tested import look_by_a_test
from dagfix_codemods.variables.writing import write_templates

_FAILS_LATER = "if it is missing, the task fails instead of the file"


@dataclass
class _Templates:
    """Where one read can be a template."""

    sites: list[tuple[Spelling, list[Field]]] = field(default_factory=list)
    flow: Flow = field(default_factory=Flow)
    holder: Constant | None = None
    """The constant that has to go, or to be read on first use, for the read to leave the parse."""


def subject_of(read: Read) -> str:
    holder, function = constant_holding(read.call), function_around(read.call)
    calls = (outer for outer in ancestors(read.call) if isinstance(outer, ast.Call))
    task_id = next(filter(None, (keyword(call, "task_id") for call in calls)), None)
    place = text_of(task_id) if task_id else holder.symbol.name if holder else function.name if function else "the file"
    return f"{text_of(read.key_node or read.call)} in {place}"


def read_later(project: Project, holder: Constant, reads: Sequence[Read]) -> Change:
    planned = plan(project, holder)
    editor = Editor(project)
    how = write_plan(editor, planned)
    what = holder.symbol.name if len(reads) > 1 or constant_holding(reads[0].call) != holder else reads[0].label
    is_dead = planned.deferred[0].is_dead
    return editor.change(
        holder.statement,
        holder.symbol.name,
        f"Remove {holder.symbol.name}, which nothing uses" if is_dead else f"Read {what} {how}",
        gain=_gain(len(reads), planned.spared),
        caveat=planned.caveat,
    )


def templated(project: Project, read: Read) -> Change:
    _check_read(project, read)
    found = _templates(project, read)
    if not found.flow.fields:
        raise Blocked(_why_no_field(read, found.flow))
    templates = [(spelling.node, _template(read, spelling, fields)) for spelling, fields in found.sites]
    editor = Editor(project)
    write_templates(editor, templates)
    spared, caveat, title = project.phases.parsing(read.call).bit_count(), _caveat(project, read, found), ""
    if found.holder:
        try:
            planned = plan(project, found.holder, found.flow.settled, found.flow.staying)
        except Blocked as blocked:
            raise Blocked(found.flow.main_obstacle) if found.flow.obstacles else blocked from None
        _check_staying(project, planned, found.flow)
        how = write_plan(editor, planned)
        spared, caveat = planned.spared, caveat or planned.caveat
        title = "" if planned.deferred[0].is_dead else f", and {how} elsewhere"
    is_rendered = all(parts[0].startswith("{{ task.") for _, parts in templates if isinstance(parts[0], str))
    return editor.change(
        read.call,
        subject_of(read),
        f"Read {read.label} in a template{title}",
        gain=_gain(1, spared),
        caveat=caveat,
        templated_keys=()
        if is_rendered or read.kind != "Variable"
        else (read.key or text_of(read.key_node or read.call),),
    )


def _why_no_field(read: Read, flow: Flow) -> Obstacle:
    if flow.obstacles:
        return flow.main_obstacle
    if flow.logs:
        return Obstacle.at(flow.logs[0], "it is logged while the DAG is parsed", "remove that line")
    return Obstacle.at(read.call, "nothing uses it", "remove it")


def _check_read(project: Project, read: Read) -> None:
    if guard_of(project, read.call):
        raise Blocked.at(read.call, "it is read under try", "give the read a default instead")
    if project.phases.may_run_in_task(read.call):
        raise Blocked.at(read.call, "its function is also called in tasks")
    if write := conflicting_write(project, read, constant_holding(read.call)):
        raise Blocked.at(write, "a task also sets that Variable")


def _check_staying(project: Project, planned: Plan, flow: Flow) -> None:
    """In `f"{A}/{A[:3]}"`, one use would do with the template, but the other would cut it."""
    for deferred in planned.deferred:
        for reference in project.names.references(deferred.constant.symbol):
            if reference not in flow.carrying and constant_holding(reference) in flow.staying:
                raise Blocked.at(reference, "Python code computes with the value")


def _templates(project: Project, read: Read) -> _Templates:
    tracer = project.fact(Tracer)
    spelling = narrowed(project, spell(project, read))
    holder = constant_holding(read.call)
    whole = holder if holder and holder.value is spelling.node else None
    if whole and _is_taken_apart(project, whole, spelling):
        return _take_apart(project, whole, spelling, _Templates(holder=whole))
    if spelling.kind == "connection":
        raise Blocked.at(spelling.node, "the Connection object itself is used")
    flow = tracer.trace(spelling.node, Carrier(spelling.is_typed))
    needs_both_forms = len({found.is_whole_code for found in flow.fields}) > 1 and spelling.value is UNKNOWN
    if whole and needs_both_forms:
        return _take_apart(project, whole, spelling, _Templates(holder=whole))
    return _Templates([(spelling, flow.fields)], flow, holder if flow.obstacles else None)


def _is_taken_apart(project: Project, holder: Constant, spelling: Spelling) -> bool:
    references = project.names.references(holder.symbol)
    return any(narrowed(project, spelling.at(reference)).node is not reference for reference in references)


def _take_apart(project: Project, holder: Constant, whole: Spelling, found: _Templates) -> _Templates:
    """`CONFIG["db"]["host"]` and `CONN.host` each become a template of their own."""
    if change := next(changes_in_place(project.names, holder.symbol), None):
        raise Blocked.at(change, "the value is changed in place")
    for reference in project.names.references(holder.symbol):
        spelling = narrowed(project, whole.at(reference))
        inner = constant_holding(reference)
        if not all(isinstance(part, str) or _means_the_same(part, reference) for part in whole.parts):
            found.flow.obstacles.append(Obstacle.at(reference, "its key is computed"))
            continue
        if inner and inner.value is spelling.node and _is_taken_apart(project, inner, spelling):
            _take_apart(project, inner, spelling, found)
            continue
        flow = project.fact(Tracer).trace_reference(reference, spelling.node, Carrier(spelling.is_typed))
        if spelling.kind == "connection" or not flow.fields:
            found.flow.obstacles += flow.obstacles
        else:
            found.sites += [(spelling, flow.fields)] * all(site.node is not spelling.node for site, _ in found.sites)
            found.flow.include(flow)
    return found


def _means_the_same(part: ast.expr, place: ast.expr) -> bool:
    names = (node for node in ast.walk(part) if isinstance(node, ast.Name))
    return module_of(part) is module_of(place) and all(
        scope_of(place).lookup(name.id) is symbol_of(name) for name in names
    )


def _template(read: Read, spelling: Spelling, fields: list[Field]) -> list[Part]:
    """A value that is a whole command or query often holds Jinja or names a file, so that one is still rendered."""
    if not spelling.may_be_text and (changing := next((found for found in fields if found.may_change_type), None)):
        raise Blocked.at(changing.call, "a template would turn the value into a string")
    is_code = [found.is_whole_code and read.kind == "Variable" for found in fields]
    values = [value for value in (spelling.value, spelling.default) if value is not UNKNOWN]
    differs = any(_renders_differently(value, found) for value in values for found in fields)
    if all(is_code) and (differs or spelling.value is UNKNOWN):
        return ["{{ task.render_template(", *spelling.parts, ", ti.get_template_context()) }}"]
    if differs:
        raise Blocked.at(spelling.node, "its value holds Jinja or names a template file")
    if any(is_code) and spelling.value is UNKNOWN:
        raise Blocked.at(spelling.node, "it is a whole command in one place and a part in another", "give --variables")
    return ["{{ ", *spelling.parts, " }}"]


def _renders_differently(value: object, found: Field) -> bool:
    text = str(value)
    is_last = not found.carrier.after
    names_file = is_last and text.endswith(("\n", *found.file_endings))
    return names_file or has_jinja(text + found.carrier.after[:1]) or "\r" in text


def _caveat(project: Project, read: Read, found: _Templates) -> str | None:
    for spelling, fields in found.sites:
        if changing := next((each for each in fields if each.may_change_type), None):
            return f"{changing.name} gets {text_of(spelling.node)} as a string, even if it is a number, a list or None"
        if look := next(filter(None, (look_by_a_test(project, each) for each in fields)), None):
            return f"{project.layout.relative(module_of(look).path)} looks at {look.attr}, and would see the template"
        is_rendered = all(each.is_whole_code for each in fields)
        if spelling.value is UNKNOWN and not is_rendered and re.search("template|jinja", read.key or "", re.IGNORECASE):
            return f"the name of {read.label} suggests that it holds Jinja, which would no longer be rendered"
    if logs := found.flow.logs:
        return f"the log line at {project.place(logs[0])} would show the template, not the value"
    return None


def _gain(reads: int, files: int) -> str:
    return f"{reads} read{'s' * (reads > 1)} fewer in each parse of {dag_files(files)}; {_FAILS_LATER}"
