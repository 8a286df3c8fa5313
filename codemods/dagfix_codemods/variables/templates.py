"""Where one read can be a template, in which form, and what a person should weigh first."""

import ast
import re
from dataclasses import dataclass, field

from dagfix.analysis.airflow.lookups import Read
from dagfix.analysis.airflow.masking import masking_lost
from dagfix.analysis.flow.constants import Constant, conflicting_write, constant_holding
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.holders import Calls
from dagfix.analysis.flow.values import UNKNOWN
from dagfix.analysis.project import Project
from dagfix.analysis.python.caught_errors import guard_of
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.tree import module_of, scope_of, symbol_of, text_of
from dagfix.project.exports import has_jinja
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.variables.fields import Field
from dagfix_codemods.variables.obstacles import READ_IN_THE_TASK
from dagfix_codemods.variables.project_tests import look_by_a_test
from dagfix_codemods.variables.spelling import Part, Spelling, narrowed, spell
from dagfix_codemods.variables.tracing import Flow, Tracer

_RENDERED = "{{ task.render_template("


@dataclass
class Templates:
    read: Read
    sites: list[tuple[Spelling, list[Field]]] = field(default_factory=list)
    flow: Flow = field(default_factory=Flow)
    holder: Constant | None = None
    """The constant that has to go, or to be read on first use, for the read to leave the parse."""

    def written(self, project: Project) -> list[tuple[ast.expr, list[Part]]]:
        return [(spelling.node, _form(project, self.read, spelling, fields)) for spelling, fields in self.sites]

    def unrendered_keys(self, project: Project) -> tuple[str, ...]:
        """The Variable, unless its own value is still rendered."""
        read, is_rendered = self.read, all(parts[0] == _RENDERED for _, parts in self.written(project))
        return () if is_rendered or read.kind != "Variable" else (read.key or text_of(read.key_node or read.call),)

    def caveat(self, project: Project) -> str | None:
        for spelling, fields in self.sites:
            if caveat := _caveat(project, self.read, spelling, fields):
                return caveat
        if logs := self.flow.logs:
            return f"the log line at {project.place(logs[0])} would show the template, not the value"
        return masking_lost(project, [self.read])


def templates_for(project: Project, read: Read, calls: Calls = ()) -> Templates:
    """For all callers of the read's function, or for those `calls`. Raises `Blocked` if no field gets a template."""
    if guard := guard_of(project, read.call):
        raise Blocked.at(guard, "it is read under try", "give the read a default in place of the try")
    if write := conflicting_write(project, read, constant_holding(read.call)):
        raise Blocked.at(write, "the project also sets that Variable", READ_IN_THE_TASK)
    found = _traced(project, read, calls)
    if not found.flow.fields:
        raise Blocked(_why_no_field(read, found.flow))
    return found


def _why_no_field(read: Read, flow: Flow) -> Obstacle:
    if flow.obstacles:
        return flow.main_obstacle
    if flow.logs:
        return Obstacle.at(flow.logs[0], "it is logged while the DAG is parsed", "remove that line")
    return Obstacle.at(read.call, "nothing uses it", "remove it")


def _traced(project: Project, read: Read, calls: Calls) -> Templates:
    spelling = narrowed(project, spell(project, read))
    holder = constant_holding(read.call)
    whole = holder if holder and holder.value is spelling.node else None
    if whole and _is_taken_apart(project, whole, spelling):
        return _take_apart(project, whole, spelling, Templates(read, holder=whole), calls)
    if spelling.kind == "connection":
        raise Blocked.at(
            spelling.node, "the Connection object itself is used", "pass on its id, and get it in the task"
        )
    flow = project.fact(Tracer).trace(spelling.node, spelling.is_typed, calls=calls)
    is_rendered = [_must_stay_rendered(read, spelling, each) for each in flow.fields]
    if whole and any(is_rendered) and not all(is_rendered):
        return _take_apart(project, whole, spelling, Templates(read, holder=whole), calls)
    return Templates(read, [(spelling, flow.fields)], flow, holder if flow.obstacles else None)


def _is_taken_apart(project: Project, holder: Constant, spelling: Spelling) -> bool:
    references = project.names.references(holder.symbol)
    parts = (narrowed(project, spelling.at(reference)).node for reference in references)
    # A text goes whole into one template, unless that does not serve a use that only a method call stands before.
    return any(
        part is not reference and (spelling.kind != "text" or project.phases.parsing(reference))
        for part, reference in zip(parts, references, strict=True)
    )


def _take_apart(project: Project, holder: Constant, whole: Spelling, found: Templates, calls: Calls) -> Templates:
    """`CONFIG["db"]["host"]` and `CONN.host` each become a template of their own."""
    if changes := project.fact(FlowGraph).changes(holder.symbol):
        raise Blocked.at(changes[0], "the value is changed in place", "make the change on a copy, in the task")
    for reference in project.names.references(holder.symbol):
        spelling = narrowed(project, whole.at(reference))
        inner = constant_holding(reference)
        if not all(isinstance(part, str) or _means_the_same(part, reference) for part in whole.parts):
            found.flow.obstacles.append(Obstacle.at(reference, "its key is computed", "write the key out"))
            continue
        if inner and inner.value is spelling.node and _is_taken_apart(project, inner, spelling):
            _take_apart(project, inner, spelling, found, calls)
            continue
        flow = project.fact(Tracer).trace(spelling.node, spelling.is_typed, reference, calls)
        if spelling.kind == "connection":
            cure = "pass on its id, and get it in the task"
            found.flow.obstacles += flow.obstacles or [
                Obstacle.at(reference, "the Connection object itself is used", cure)
            ]
        elif not flow.fields:
            found.flow.obstacles += flow.obstacles
        else:
            found.sites += [(spelling, flow.fields)] * all(site.node is not spelling.node for site, _ in found.sites)
            found.flow.include(flow)
    return found


def _means_the_same(part: ast.expr, place: ast.expr) -> bool:
    names = (node for node in ast.walk(part) if isinstance(node, ast.Name))
    return module_of(part) is module_of(place) and all(
        scope_of(place).lookup(name.id) is (symbol := symbol_of(name)) and (not symbol or len(symbol.bindings) == 1)
        for name in names
    )


def _must_stay_rendered(read: Read, spelling: Spelling, found: Field) -> bool:
    """A whole command or query often holds Jinja, and any whole field may name a file. The values can rule that out."""
    if read.kind != "Variable" or not found.around.is_whole:
        return False
    texts = spelling.known_texts
    if found.is_whole_code:
        return spelling.value is UNKNOWN or any(_renders_differently(text, found) for text in texts)
    names_file = bool(found.file_endings) and any(text.endswith(found.file_endings) for text in texts)
    return names_file or (found.may_name_file and spelling.value is UNKNOWN)


def _form(project: Project, read: Read, spelling: Spelling, fields: list[Field]) -> list[Part]:
    if not spelling.may_be_text and (changing := next((found for found in fields if found.may_change_type), None)):
        raise Blocked.at(changing.call, "a template would turn the value into a string", READ_IN_THE_TASK)
    if any(_must_stay_rendered(read, spelling, found) for found in fields):
        if all(found.around.is_whole for found in fields):
            return [_RENDERED, *spelling.parts, ", ti.get_template_context()) }}"]
        cure = "add it to the export" if project.workspace.variables else "give --variables"
        is_unknown = spelling.value is UNKNOWN
        raise Blocked.at(
            spelling.node,
            "it may be a template itself, and is a whole field in one place and a part in another",
            cure if is_unknown else "give each use a read of its own",
        )
    if any(_renders_differently(text, found) for text in spelling.known_texts for found in fields):
        reason = "rendering changes its value: Jinja, a last newline, a file's name or an empty text"
        raise Blocked.at(spelling.node, reason, "store the value as the task should get it")
    return ["{{ ", *spelling.parts, " }}"]


def _renders_differently(text: str, found: Field) -> bool:
    """As a part of the template that it was, compared with the result of one."""
    around = found.around
    is_cut = around.has_open_end and text.endswith(("\n", *found.file_endings))
    becomes_none = found.is_native and around.is_whole and not text
    return is_cut or becomes_none or has_jinja(text + "{" * bool(around.after)) or "\r" in text


def _caveat(project: Project, read: Read, spelling: Spelling, fields: list[Field]) -> str | None:
    if changing := next((each for each in fields if each.may_change_type), None):
        return f"{changing.name} gets {text_of(spelling.node)} as a string, even if it is a number, a list or None"
    if look := next(filter(None, (look_by_a_test(project, each) for each in fields)), None):
        return f"{project.layout.relative(module_of(look).path)} looks at {look.attr}, and would see the template"
    if (
        read.kind != "Variable"
        or spelling.value is not UNKNOWN
        or _form(project, read, spelling, fields)[0] == _RENDERED
    ):
        return None
    if named := next((each for each in fields if each.may_name_file), None):
        endings = " or ".join(named.file_endings)
        return f"if {named.name} comes to end in {endings}, Airflow would no longer load the file of that name"
    if re.search("template|jinja", read.key or "", re.IGNORECASE):
        return f"the name of {read.label} suggests that it holds Jinja, which would no longer be rendered"
    return None
