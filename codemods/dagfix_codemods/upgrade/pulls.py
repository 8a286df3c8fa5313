"""Names the task in each `xcom_pull` that names none.

## What it does

Finds the task of the same DAG that pushes the key, and adds `task_ids`: in Python and in Jinja, through helpers, and
with the prefixes of groups.

Where several tasks push the key, where a helper serves DAGs whose pushing tasks have other ids, and where none is
seen to push it, the pull can take the first value among the tasks that may have one. That is a decision.

## Why

On Airflow 2 such a pull found any task's value. On Airflow 3 it looks only at the pulling task, and gives `None`.

## What it leaves

A pull from another DAG, one whose `task_ids` is `None` on some paths, and one that is called under another name. One
whose key only the pulling task pushes needs no change.

## Safety

By default, only where exactly one task of the DAG can push that key. Airflow 2 took the value that was pushed last.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from dagfix.analysis.airflow.ids import Ids
from dagfix.analysis.airflow.task import Form, Task
from dagfix.analysis.airflow.task_code import Reach, parts_of
from dagfix.analysis.airflow.tasks import Tasks
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.strings import HOLE, may_equal
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import argument, call_of, has_unpacking, keyword, last_name, module_of
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.fixes import Fix, changes, crosses_to_3, left, modules_with
from dagfix_codemods.upgrade.templates import TemplateFix, Templates, template_changes

_RETURNED = "return_value"
_TITLE = "Name the task that xcom_pull takes its value from"
_FIRST = "it takes the first value among the tasks that may push the key, where Airflow 2 took the last one pushed"
_REASON = "a pull with no task_ids looks only at its own task"
_UPSTREAM = "{ti}.task.get_flat_relative_ids(upstream=True)"


@dataclass(frozen=True)
class Source:
    """The tasks that a pull may get its value from. With no ids, any upstream task."""

    ids: tuple[str, ...] = ()
    is_sure: bool = False


def find(project: Project) -> Iterator[Change | Skip]:
    if crosses_to_3(project):
        pushes = _Pushes(project)
        yield from changes(project, _in_python(project, pushes))
        yield from _under_other_names(project)
        yield from template_changes(_in_templates(project, pushes))


def _in_python(project: Project, pushes: "_Pushes") -> Iterator[Fix | Skip]:
    for call in (call for module in modules_with(project, "xcom_pull") for call in module.nodes(ast.Call)):
        if not isinstance(call.func, ast.Attribute) or call.func.attr != "xcom_pull" or has_unpacking(call):
            continue
        tasks, key = argument(call, 0, "task_ids"), argument(call, 2, "key")
        if keyword(call, "context") or project.fact(FlowGraph).sites.targets(call):
            continue
        if tasks and not _is_none(tasks):
            if any(map(_is_none, project.fact(Mappings).values(tasks))):
                yield left(call, "Its task_ids may be None", _REASON, "Give task_ids on every way here.")
            continue
        if (other := argument(call, 1, "dag_id")) and not _is_none(other):
            yield left(call, "It pulls from another DAG", _REASON, "Give task_ids.")
        elif source := pushes.source(call, project.fact(Ids).texts(key) if key else frozenset([_RETURNED])):
            yield Fix(
                call,
                _TITLE,
                partial(_name_source, call, call.func.value, tasks, source),
                None if source.is_sure else _FIRST,
            )


def _under_other_names(project: Project) -> Iterator[Skip]:
    """`pull = ti.xcom_pull`."""
    graph = project.fact(FlowGraph)
    for method in graph.sites.attributes("xcom_pull"):
        if not call_of(method) and project.may_change(module_of(method).path):
            for call in filter(None, map(call_of, graph.holders(method))):
                if not argument(call, 0, "task_ids") and not has_unpacking(call):
                    yield left(call, "The pull names no task", _REASON, "Give task_ids.")


def _is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _name_source(call: ast.Call, ti: ast.expr, unset: ast.expr | None, source: Source, editor: Editor) -> None:
    if source.ids:
        ids = build.literal(source.ids[0] if source.is_sure else list(source.ids))
    else:
        ids = build.template(_UPSTREAM, ti=editor.keep(ti))
    if unset:
        editor.replace(unset, ids)
    else:
        editor.add_keyword(call, "task_ids", ids)
    if not source.is_sure:
        default = keyword(call, "default")
        first = "next((value for value in {pulled} if value is not None), {default})"
        editor.replace(
            call, build.template(first, pulled=editor.keep(call), default=editor.keep(default) if default else "None")
        )


def _in_templates(project: Project, pushes: "_Pushes") -> Iterator[TemplateFix | Skip]:
    for rendered in project.fact(Templates).with_words(["xcom_pull"]):
        template = rendered.template
        for call in template.calls("xcom_pull"):
            tasks, key = call.argument(0, "task_ids"), call.argument(2, "key")
            if (
                call.has_unpacking
                or (tasks and template.code(tasks).lower() != "none")
                or not call.operand
                or not call.operand.operand
            ):
                continue
            if tasks or call.argument(1, "dag_id"):
                yield rendered.left(call.start, "The pull names no task", _REASON, "Give task_ids.")
            elif source := pushes.source(template.home, frozenset([key.text if key else _RETURNED])):
                ids = (
                    repr(source.ids[0] if source.is_sure else list(source.ids))
                    if source.ids
                    else _UPSTREAM.format(ti=template.code(call.operand.operand))
                )
                opening = template.text.index("(", call.operand.end)
                code = f"(task_ids={ids}{', ' if len(call.inner) > 1 else ''}"
                caveat = None if source.is_sure else _FIRST
                yield TemplateFix(rendered, opening, opening + 1, code, _TITLE, caveat)
                if not source.is_sure:
                    is_followed = len(call.chain) > 1
                    yield TemplateFix(
                        rendered,
                        call.end - 1,
                        call.end,
                        ") | reject('none') | first" + ")" * is_followed,
                        _TITLE,
                        caveat,
                    )
                    if is_followed:
                        yield TemplateFix(
                            rendered, call.start, call.start + 1, f"({template.text[call.start]}", _TITLE, caveat
                        )


class _Pushes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._reach = cache(lambda task: Reach(project, parts_of(task)))
        self._keys = cache(self._keys_pushed_by)

    def source(self, pull: ast.AST | Path, keys: frozenset[str]) -> Source | None:
        """None if it needs no change."""
        project = self._project
        files = [project.modules[path] for path in sorted(project.dag_files) if path in project.modules]
        if isinstance(pull, ast.AST):
            files = [module for module in files if self._may_run(module.path, pull)]
        sources = set()
        for tasks in map(project.fact(Tasks).of_file, files):
            for puller in (task for task in tasks if self._reach(task).holds(pull)):
                peers = [task for task in tasks if set(task.dags.found) & set(puller.dags.found) or not task.dags.found]
                sources.add(self._source_for(puller, peers, keys))
        if sources == {None}:
            return None
        return next(iter(sources)) if len(sources) == 1 else Source()

    def _may_run(self, path: Path, node: ast.AST) -> bool:
        return module_of(node).path in self._project.loads(path)

    def _source_for(self, puller: Task, peers: list[Task], keys: frozenset[str]) -> Source | None:
        if any(may_equal(key, _RETURNED) for key in keys):
            pushing = [task for task in peers if task is not puller and not task.is_empty]
        else:
            pushing = [task for task in peers if any(may_equal(key, own) for key in keys for own in self._keys(task))]
        if pushing == [puller]:
            return None
        ids = sorted({one for task in pushing for one in task.full_ids})
        if (
            any(HOLE in one for one in ids)
            or any(task.is_mapped for task in pushing)
            or (_RETURNED in keys and len(ids) > 1)
        ):
            return Source()
        is_known = not any(task.form is Form.LIBRARY for task in peers)
        return Source(
            tuple(ids), is_sure=len(ids) == 1 and is_known and not (pushing[0].function and pushing[0].place.repeats)
        )

    def _keys_pushed_by(self, task: Task) -> frozenset[str]:
        ids, keys = self._project.fact(Ids), set[str]()
        for node in self._reach(task).nodes:
            if isinstance(node, ast.Call) and last_name(node.func) == "xcom_push":
                key = argument(node, 0, "key")
                keys |= ids.texts(key) if key else {HOLE}
        if task.function and (
            "multiple_outputs" in task.settings.values
            or "ict" in ast.unparse(task.function.returns or ast.Constant(""))
        ):
            returned = (node.value for node in ast.walk(task.function) if isinstance(node, ast.Return) and node.value)
            for entries in map(self._project.fact(Mappings).entries, returned):
                keys |= {*entries.values, *([HOLE] if entries.unreadable else [])}
        return frozenset(keys)
