"""Code that sees a task's field before Airflow has rendered it, and so would get a template in place of a value."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from dagfix.analysis.airflow.jinja import Node, Template, template_files, templates_in
from dagfix.analysis.airflow.policies import Policies
from dagfix.analysis.airflow.task import Form, Task
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.flow.graph import FlowGraph, derived, same_value
from dagfix.analysis.flow.holders import Attribute, End, Holder, Use
from dagfix.analysis.flow.strings import HOLE
from dagfix.analysis.project import Project
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import last_name, module_of, parent, string_value

_READ_EARLY = "other code reads the field before it is rendered"
_READ_IT_THERE = "have that code read the Variable itself"
_RUNS_IT = ("execute", "poke", "pre_execute", "template_fields", "render_template_fields")
_BEFORE_RENDERING = (
    *("render_template_fields", "render_template", "_do_render_template_fields", "_render_nested_template_fields"),
    *("prepare_template", "resolve_template_files", "get_template_env"),
)
_LEAD_TO_TASKS = (
    *("tasks", "task_dict", "get_task", "roots", "leaves", "children", "topological_sort", "iter_tasks"),
    *("upstream_list", "downstream_list", "get_direct_relatives", "get_flat_relatives", "get_task_instances"),
    *("get_task_instance", "get_child_by_label", "get_roots", "get_leaves"),
)
_CONTEXT_WITH_TASKS = frozenset({"task", "ti", "task_instance", "dag", "dag_run"})
_WHOLE_OBJECT = "__dict__"


class EarlyReads:
    """Use `project.fact(EarlyReads)`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._graph = project.fact(FlowGraph)

    def of(self, task: Task, attributes: Collection[str]) -> Obstacle | None:
        return next(self._obstacles(task, attributes), None)

    def in_methods(self, task: Task, attributes: Collection[str], methods: Collection[str]) -> Iterator[ast.AST]:
        """Uses in these methods of the project's own operator, and in what they call."""
        owner = task.definition if isinstance(task.definition, ast.ClassDef) else None
        members = (member for base in (self._graph.sites.lineage(owner) if owner else ()) for member in base.body)
        for method in (member for member in members if isinstance(member, Function) and member.name in methods):
            starts = [Holder(own, (Attribute(name, owner),)) for own in parameters(method)[:1] for name in attributes]
            reads = (holder.node for holder in self._graph.trail(*starts).holders if not holder.path)
            yield from (read for read in reads if not _follows_rendering(read, method))

    def _obstacles(self, task: Task, attributes: Collection[str]) -> Iterator[Obstacle]:
        for read in self.in_methods(task, attributes, _BEFORE_RENDERING):
            yield Obstacle.at(read, _READ_EARLY, "read the field after calling super().render_template_fields")
        for end in self._graph.trail(task.call, onward=same_value).ends:
            if self._is_run_by_hand(task, end):
                yield Obstacle.at(end.node, "other code runs the operator, and does not render it", "make it a task")
            elif not end.path and _attribute_read(end) in (*attributes, _WHOLE_OBJECT):
                yield Obstacle.at(end.node, _READ_EARLY, _READ_IT_THERE)
        files = self._project.phases.parsing(task.call)
        for name in (*attributes, _WHOLE_OBJECT):
            for read in self._reads_on_any_task.get(name, ()):
                yield from [Obstacle.at(read, _READ_EARLY, _READ_IT_THERE)] if self._runs_with(read, files) else ()
        for name in attributes:
            policies = self._project.fact(Policies)
            grown = (one for one in policies.writes(name, task) if isinstance(parent(one), ast.AugAssign))
            for read in (*policies.reads(name, task), *grown):
                yield Obstacle.at(read, "a cluster policy reads the field before it is rendered", "exempt the task")
            for template, node in self._reads_in_templates.get(name, ()):
                if not isinstance(template.home, ast.AST) or self._runs_with(template.home, files):
                    yield self._in_template(template, node)

    def _is_run_by_hand(self, task: Task, end: End) -> bool:
        if end.use is Use.MEMBER:
            return not end.path and end.name in _RUNS_IT
        if end.use is not Use.ARGUMENT or end.call is None or task.form is Form.DECORATED:
            return False
        is_wiring = any(isinstance(key, Attribute) for key in end.path) or end.name in ("dag", "task_group")
        taker = self._project.fact(Tasks).at(end.call)
        # The project's own operator is followed into its methods.
        is_followed = taker and isinstance(taker.definition, ast.ClassDef) and end.beyond
        return not is_wiring and not is_followed and bool(taker or self._graph.is_foreign(end.call.func))

    def _runs_with(self, node: ast.AST, files: int) -> bool:
        """A module that no parse loads may be imported by a task."""
        phases = self._project.phases
        loading = phases.running(module_of(node).scope)
        return bool(loading & files) or (not loading and phases.may_run_in_task(node))

    def _in_template(self, template: Template, node: Node | None) -> Obstacle:
        path, offset = template.source_offset(node.start if node else 0)
        line = self._project.sources[path].text.count("\n", 0, offset) + 1
        return Obstacle("a template reads the field before it is rendered", path, line, "use var.value there too")

    @cached_property
    def _modules(self) -> list[Module]:
        return [module for path, module in self._project.modules.items() if not self._project.layout.is_test(path)]

    @cached_property
    def _reads_on_any_task(self) -> dict[str, list[ast.AST]]:
        """Of tasks that a DAG, a run, a group or a neighbour hands out, or that Airflow gives an extra link."""
        starts = [start for module in self._modules for start in module.fact(_ways_to_tasks)]
        found = defaultdict[str, list[ast.AST]](list)
        for end in self._graph.trail(*starts, onward=_among_tasks).ends:
            if name := _attribute_read(end):
                found[name].append(end.node)
        return found

    @cached_property
    def _reads_in_templates(self) -> dict[str, list[tuple[Template, Node | None]]]:
        near = (module for module in self._modules if "{{" in module.text or "{%" in module.text)
        templates = [template for module in near for template in module.fact(templates_in)]
        found = defaultdict[str, list[tuple[Template, Node | None]]](list)
        for template in (*templates, *self._project.fact(template_files).values()):
            for name, node in _task_attributes(template):
                found[name].append((template, node))
        return found


def _follows_rendering(read: ast.AST, method: Function) -> bool:
    """It comes after the method's own `super().render_template_fields(...)`."""
    calls = (statement.value for statement in method.body if isinstance(statement, ast.Expr))
    rendering = next((call for call in calls if last_name(getattr(call, "func", call)) == method.name), None)
    is_renderer = method.name == "render_template_fields" and module_of(read) is module_of(method)
    line = getattr(read, "lineno", 0)
    return is_renderer and rendering is not None and rendering.lineno < line <= (method.end_lineno or 0)


def _attribute_read(end: End) -> str | None:
    if end.use is Use.MEMBER:
        return end.name
    match end.call:
        case ast.Call(func=ast.Name(id="getattr"), args=[owner, name, *_]) if owner is end.node:
            return string_value(name) or _WHOLE_OBJECT
        case ast.Call(func=ast.Name(id="vars")):
            return _WHOLE_OBJECT
    return None


def _among_tasks(end: End) -> list[Holder]:
    """An id or a state is no task, and what is computed from those would lead everywhere."""
    is_member = end.use is Use.MEMBER and end.name not in ("task", "values", "items", "get", "pop", "copy", "dag")
    return (
        []
        if is_member or (end.use is Use.COMPUTED and not isinstance(parent(end.node), ast.BinOp))
        else [*derived(end)]
    )


def _ways_to_tasks(module: Module) -> list[ast.AST]:
    found: list[ast.AST] = []
    if any(f".{name}" in module.text for name in _LEAD_TO_TASKS):
        attributes = (node for node in module.nodes(ast.Attribute) if node.attr in _LEAD_TO_TASKS)
        found += [node for node in attributes if isinstance(node.ctx, ast.Load)]
    links = (function for function in module.functions if function.name == "get_link")
    return [*found, *(operator for link in links for operator in parameters(link)[1:2])]


def _task_attributes(template: Template) -> Iterator[tuple[str, Node | None]]:
    """Every attribute that is not of `params`, `var` or a result, in a template that names a task or a DAG at all."""
    if not any(word in template.text for word in ("task", *_LEAD_TO_TASKS)):
        return
    if _CONTEXT_WITH_TASKS.isdisjoint(template.words) or template.words.isdisjoint(("task", *_LEAD_TO_TASKS)):
        return
    if not template.is_readable:
        yield from ((word, None) for word in template.words)
    for node in template.nodes:
        root = node.path[:1] or (HOLE,)
        is_of_task = root[0] in (*_CONTEXT_WITH_TASKS, HOLE, *template.assigned)
        if node.kind in ("Getattr", "Getitem") and is_of_task and {"xcom_pull", "conf", "params"}.isdisjoint(node.path):
            yield node.name, node
        elif node.kind == "Const" and node.outer and node.outer.kind in ("Filter", "Keyword"):
            yield node.text, node
