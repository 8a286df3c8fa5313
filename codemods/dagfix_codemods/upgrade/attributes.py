"""Replaces or lists the attributes that `ti`, `dag_run`, DAGs, operators and hooks no longer have.

## What it does

In Python and in Jinja:

| Was | Becomes |
|---|---|
| `dag_run.execution_date` | `dag_run.logical_date` |
| `dag_run.external_trigger` | `dag_run.run_type == "manual"` |
| `ti.execution_date`, `ti.dag_run`, `ti.get_dagrun()` | The context's `logical_date` and `dag_run` |
| `ti.operator` | `ti.task.task_type` |
| `dag.concurrency`, `dag.full_filepath` | `dag.max_active_tasks`, `dag.fileloc` |
| `self.xcom_push(context, ...)`, `self.xcom_pull(context, ...)` | The same on `context["ti"]` |

## Why

On Airflow 3 a task is handed small stand-ins, and not the database's objects. The file loads, and the task fails.

## What it leaves

It lists each other attribute or method that the target's class lacks, such as `dag_run.get_task_instances`,
`dag.following_schedule` or a hook's removed method. It follows an object from where the project makes it or gets it
from the context.

## Safety

The values are the same. A use on something whose origin cannot be seen is a decision.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import argument, call_of, inner_scope, module_of, parent
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.contexts import Contexts, owner_of
from dagfix_codemods.upgrade.dags import dags_in
from dagfix_codemods.upgrade.fixes import Fix, changes, crosses_to_3, left, modules_with, moves_of
from dagfix_codemods.upgrade.templates import TemplateFix, Templates, template_changes

_GONE = "an attribute is gone"
_IN_CONTEXT = {
    "ti": "TaskInstance",
    "task_instance": "TaskInstance",
    "dag_run": "DagRun",
    "dag": "DAG",
    "task": "BaseOperator",
}
# `{it}` is the object. Any other field is a key of the context.
_REPLACED = {
    ("DagRun", "execution_date"): "{it}.logical_date",
    ("DagRun", "external_trigger"): "{it}.run_type == 'manual'",
    ("TaskInstance", "execution_date"): "{logical_date}",
    ("TaskInstance", "logical_date"): "{logical_date}",
    ("TaskInstance", "dag_run"): "{dag_run}",
    ("TaskInstance", "get_dagrun"): "{dag_run}",
    ("TaskInstance", "operator"): "{it}.task.task_type",
    ("DAG", "concurrency"): "{it}.max_active_tasks",
    ("DAG", "full_filepath"): "{it}.fileloc",
}
_CURES = {
    "TaskInstance": "Ask the REST API, or use ti.get_task_states, ti.get_previous_ti and their like.",
    "DagRun": "Ask the REST API, or use ti.get_task_states, ti.get_dagrun_state and their like.",
    "DAG": "Use dag.timetable for the schedule, the context for a run's interval, and the REST API for its state.",
}
_CHANGELOG = "See the changelog of its package."
_HELD = {("TaskInstance", "task"): "BaseOperator", ("BaseOperator", "dag"): "DAG"}
_XCOMS = ("xcom_push", "xcom_pull")


@dataclass(frozen=True)
class Instance:
    node: ast.AST
    lineage: tuple[str, ...]
    own: frozenset[str] = frozenset()
    """What the project's own classes in the lineage define."""
    is_sure: bool = True


def find(project: Project) -> Iterator[Change | Skip]:
    instances = list(_instances(project))
    instances += [inner for instance in instances for inner in _held_by(project, instance)]
    members = {(parent(one.node), one.lineage): one for one in instances}
    outcomes = {
        member: outcome
        for (member, _), instance in members.items()
        if isinstance(member, ast.Attribute) and (outcome := _outcome(project, member, instance))
    }
    yield from changes(project, outcomes.values())
    yield from filter(None, (_indirect_use(project, instance) for instance in members.values()))
    yield from _of_unseen_objects(project, {instance.node for instance in instances})
    yield from template_changes(_in_templates(project))


def _instances(project: Project) -> Iterator[Instance]:
    for key, name in _IN_CONTEXT.items():
        for node, read in project.fact(Contexts).holders(key).items():
            # Many dicts have a "dag" or a "task" of their own.
            if read.is_sure or key not in ("dag", "task"):
                yield Instance(node, (name,), is_sure=read.is_sure)
    for module in modules_with(project, "("):
        for dag in dags_in(project, module):
            yield from _holding(project, dag, ("DAG",), None)
        for call in module.nodes(ast.Call):
            if (profile := project.classes.profile(call.func)) and profile.is_hook:
                yield from _holding(project, call, profile.lineage, project.classes.definition(call.func))
        for definition in module.nodes(ast.ClassDef):
            yield from _selves(project, definition)


def _held_by(project: Project, instance: Instance) -> Iterator[Instance]:
    """`ti.task`, and `task.dag`."""
    member = parent(instance.node)
    if isinstance(member, ast.Attribute) and (name := _HELD.get((instance.lineage[0], member.attr))):
        for node in project.fact(FlowGraph).holders(member):
            inner = Instance(node, (name,), is_sure=instance.is_sure)
            # An operator's own class is not known here, and may have what the base class lost.
            yield from [inner] if name == "DAG" else _held_by(project, inner)


def _indirect_use(project: Project, instance: Instance) -> Skip | None:
    owner, outer = instance.lineage[0], parent(instance.node)
    if not project.may_change(module_of(instance.node).path):
        return None
    match outer:
        case ast.Call(func=ast.Name(id="getattr" | "hasattr"), args=[_, ast.Constant(value=str(name)), *_]):
            if name not in instance.own and moves_of(project).has_lost(instance.lineage, name):
                code = _REPLACED.get((owner, name), "").format(it="it", logical_date="logical_date", dag_run="dag_run")
                cure = f"Use {code.removeprefix('it.')}." if code else _CURES.get(owner, _CHANGELOG)
                return left(outer, f"{owner} has no {name}", _GONE, cure)
        case ast.Attribute(attr="xcom_push") if owner == "TaskInstance" and project.at_least((3, 0)):
            if (call := call_of(outer)) and argument(call, 2, "execution_date"):
                return left(call, "xcom_push no longer takes a date", "an argument is gone", "Remove it.")
    return None


def _of_unseen_objects(project: Project, known: set[ast.AST]) -> Iterator[Skip]:
    """A macro may be handed the run by a template, and a library may call a function with one."""
    graph, name = project.fact(FlowGraph), "execution_date"
    members = graph.sites.attributes(name) if crosses_to_3(project) else []
    for member in members if all(isinstance(one.ctx, ast.Load) for one in members) else ():
        path = module_of(member).path
        if member.value in known or not project.may_change(path) or project.layout.is_test(path):
            continue
        if any(isinstance(origin, ast.arg) and not self_class(origin) for origin, _ in graph.origins(member.value)):
            yield left(member, f"A run or a task instance has no {name}", _GONE, "Use the run's logical_date.")


def _holding(
    project: Project, made: ast.expr, lineage: tuple[str, ...], own: ast.ClassDef | None
) -> Iterator[Instance]:
    defined = _defined_by(project, own)
    return (Instance(node, lineage, defined) for node in project.fact(FlowGraph).holders(made))


def _selves(project: Project, definition: ast.ClassDef) -> Iterator[Instance]:
    profile = project.classes.own_profile(definition)
    if profile and (profile.is_hook or profile.is_operator):
        lineage, defined = (
            ("BaseOperator",) if profile.is_operator else profile.lineage[1:],
            _defined_by(project, definition),
        )
        selves = (
            node for node in ast.walk(definition) if isinstance(node, ast.Name) and self_class(node) is definition
        )
        yield from (Instance(node, lineage, defined) for node in selves)


def _defined_by(project: Project, definition: ast.ClassDef | None) -> frozenset[str]:
    """With what the project's classes above it define, and what its base from a provider takes."""
    if definition is None:
        return frozenset()
    family, profile = project.fact(FlowGraph).sites.lineage(definition), project.classes.own_profile(definition)
    attributes = (node for one in family for node in ast.walk(one) if isinstance(node, ast.Attribute))
    stored = (node.attr for node in attributes if isinstance(node.ctx, ast.Store))
    declared = (name for one in family for name in inner_scope(one).symbols)
    return frozenset((*stored, *declared, *(profile.parameters if profile else ())))


def _outcome(project: Project, member: ast.Attribute, instance: Instance) -> Fix | Skip | None:
    name, owner = member.attr, instance.lineage[0]
    if name in instance.own or not moves_of(project).has_lost(instance.lineage, name):
        return None
    if not project.may_change(module_of(member).path):
        return None
    call, code = call_of(member), _REPLACED.get((owner, name))
    caveat = None if instance.is_sure else "it is not seen whether this comes from a task's context"
    if code and (isinstance(member.ctx, ast.Load) or owner == "DAG") and bool(call) == name.startswith("get_"):
        return Fix(member, f"Replace {owner}.{name}", partial(_replace, call or member, member, code), caveat)
    if owner == "BaseOperator" and name in _XCOMS and call and (context := argument(call, 0, "context")):
        return Fix(member, f"Call {name} on the task instance", partial(_on_instance, member, context), caveat)
    return left(member, f"{owner} has no {name}", _GONE, _CURES.get(owner, _CHANGELOG))


def _replace(node: ast.expr, member: ast.Attribute, code: str, editor: Editor) -> None:
    it = member.value
    if code.count(".") == 1 and code.startswith("{it}.") and " " not in code:
        editor.rename(member, code.removeprefix("{it}."))
        return
    if "{it}" in code:
        editor.replace(node, build.template(code.replace("'", '"'), it=editor.keep(it)))
        return
    reads = (read.node for key in _IN_CONTEXT for read in editor.project.fact(Contexts).reads(key))
    if isinstance(it, ast.Subscript | ast.Call) and it in reads:
        context = editor.keep(owner_of(it))
    else:
        context = build.call(build.attribute(editor.keep(it), "get_template_context"))
    editor.replace(node, build.subscript(context, build.literal(code.strip("{}"))))


def _on_instance(member: ast.Attribute, context: ast.expr, editor: Editor) -> None:
    editor.replace(member.value, build.subscript(editor.keep(context), build.literal("ti")))
    editor.remove(context)


def _in_templates(project: Project) -> Iterator[TemplateFix | Skip]:
    for rendered in project.fact(Templates).with_words(_IN_CONTEXT):
        aliases = (node for node in rendered.template.nodes if node.stands_for and len(node.path) == 1)
        names = (*rendered.template.uses, *aliases)
        for use in (use for use in names if len(use.path) == 1 and use.path[0] in _IN_CONTEXT and use.chain[1:]):
            owner, (_, member, *rest) = _IN_CONTEXT[use.path[0]], use.chain
            if member.kind == "Call" or not moves_of(project).has_lost([owner], member.name):
                continue
            is_method = member.name.startswith("get_")
            if (code := _REPLACED.get((owner, member.name))) and (not is_method or (rest and rest[0].kind == "Call")):
                new = code.format(it=use.name, logical_date="logical_date", dag_run="dag_run")
                yield TemplateFix.of(rendered, rest[0] if is_method else member, new, f"Replace {owner}.{member.name}")
            elif owner != "BaseOperator" or not any(
                task.profile is None or member.name in task.profile.parameters for task in rendered.tasks
            ):
                yield rendered.left(
                    use.start, f"{owner} has no {member.name}", _GONE, _CURES.get(owner, "Use the context.")
                )
