"""The small module, written into the user's project, that adds gates and joins when the DAG loads.

It gets only the functions that some SubDAG needs.
"""

import ast
from collections import defaultdict
from functools import cache
from pathlib import Path
from string import Template

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import module_of, parent
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.engine.change import Import
from dagfix.rewrite.engine.codemod import Blocked
from dagfix.rewrite.ignore_lines import ignore_edits

NAME = "task_group_helpers"
GATE, JOIN = "group_begin", "group_done"

_HEADER = '"""Make a TaskGroup start and end the way a single task does."""\n'

_FUNCTIONS = {
    "_empty": '''\
def _empty(group, name, trigger_rule, **kwargs):
    """A task that only carries a trigger rule. It calls nobody back."""
    return $Empty(
        task_id=name if group.prefix_group_id else f"{group.label}_{name}",
        trigger_rule=trigger_rule,
        dag=$dag,
        task_group=group,
        default_args={
            "depends_on_past": False,
            "wait_for_downstream": False,
            "on_execute_callback": None,
            "on_success_callback": None,
            "outlets": None,
            "sla": None,
        },
        **kwargs,
    )
''',
    "add_gate": '''\
def add_gate(group, trigger_rule="all_success", **kwargs):
    """Put one task in front, whose rule alone decides whether the group starts."""
    roots = group.roots
    for task in roots:
        if task.trigger_rule != "all_success":
            task.trigger_rule = "all_success"
    _empty(group, "$gate", trigger_rule, **kwargs) >> roots
    return group
''',
    "as_one_task": '''\
def as_one_task(group, trigger_rule="all_success", depends_on_past=False):
    """Add a gate and a join, so that a skip inside does not skip what follows."""
    leaves = group.leaves
    # The join is directly behind the gate, so the gate can wait for the last run's.
    add_gate(group, trigger_rule, wait_for_downstream=depends_on_past)
    # The gate's edge tells "every leaf skipped" from "the group never started".
    [*group.roots, *leaves] >> _empty(group, "$join", "$join_rule")
    return group
''',
    "join_leaves": '''\
def join_leaves(group):
    """Skip what follows only if every leaf is skipped."""
    group.leaves >> _empty(group, "$join", "$join_rule")
    return group
''',
    "watch_leaves": '''\
def watch_leaves(group):
    """Fail the run if a leaf fails after another has already skipped what follows."""
    name = f"{group.label}_failed"
    group.leaves >> _empty(group.parent_group, name, "none_failed")
    return group
''',
    "guard_trigger_rules": '''\
def guard_trigger_rules(group):
    """Keep all_done tasks and their like from running if the group never starts."""
    (gate,) = group.roots
    for task in list(group):
        rule = task.trigger_rule
        if task is gate or rule in ("all_success", "one_success", "$join_rule"):
            continue
        if rule == "none_failed":
            task.trigger_rule = "$join_rule"
        else:
            # The rule moves to a stand-in, so that the task can wait for the gate too.
            name = task.task_id.rpartition(".")[2]
            stand_in = _empty($owner, f"{name}_ready", rule)
            for upstream in task.upstream_list:
                upstream.downstream_task_ids.remove(task.task_id)
                task.upstream_task_ids.remove(upstream.task_id)
                upstream >> stand_in
            task.trigger_rule = "all_success"
            stand_in >> task
        if task.task_id not in gate.downstream_task_ids:
            gate >> task
    return group
''',
    "wait_for_all": '''\
def wait_for_all(group):
    """Pass a failure on only when all tasks have ended, so no clean-up starts early."""
    tasks, (join,) = list(group), group.leaves
    if all(len(task.downstream_task_ids - {join.task_id}) < 2 for task in tasks):
        return group  # one chain: nothing is still at work when a task fails
    # This one always skips, but only at the end; until then one_success cannot fail.
    late = _empty(group, "group_waited", "one_failed")
    tasks >> _empty(group, "group_ended", "all_done") >> late
    [join, late] >> _empty(group, "group_result", "one_success")
    return group
''',
    "contain_short_circuits": '''\
def contain_short_circuits(group):
    """Make a short circuit skip only the tasks of its own group."""
    for task in list(group):
        if hasattr(task, "ignore_downstream_trigger_rules"):
            task.ignore_downstream_trigger_rules = False
            if not task.downstream_task_ids:
                # It skips whatever comes directly behind it, and that would be the join.
                name = task.task_id.rpartition(".")[2]
                task >> _empty($owner, f"{name}_passed", "all_success")
    return group
''',
    "add_retries": '''\
def add_retries(group, retries, retry_delay=None):
    """Give each task more attempts, since a group cannot be retried as a whole."""
    if isinstance(retry_delay, (int, float)):
        retry_delay = timedelta(seconds=retry_delay)
    for task in group:
        if retry_delay is not None and not task.retries:
            task.retry_delay = retry_delay
        task.retries = (task.retries or 0) + int(retries or 0)
    return group
''',
}


def is_helper(function: ast.AST) -> bool:
    return module_of(function).path.stem == NAME


def use_helper(editor: Editor, version: tuple[int, int], name: str, user: ast.AST, beside: Module) -> None:
    """Makes a function of the helper available where `user` is. `beside` holds the SubDAG's tasks."""
    project, module = editor.project, module_of(user)
    places = [*project.fact(_packages).get(beside.path, ()), _in_dag_folder(project, module)]
    path, dotted = next((place for place in places if place[0] in project.sources), places[0])
    present = project.modules.get(path)
    own = module.scope.symbols.get(name)
    if own and (present is None or project.names.definition(own.bindings[0]) is not present.scope.symbols.get(name)):
        raise Blocked.at(own.bindings[0], "the file already uses the name of a helper that it needs", "rename it")
    if present and not present.text.startswith(_HEADER):
        raise Blocked.at(present.tree, "another file has the name of the helper module", "rename it")
    if not present:
        editor.append(path, *build.statements(_HEADER))
        # The helper has the words that make Airflow's safe mode parse a file.
        lines = ignore_edits(project, path)
        if lines and (lines[0].path not in project.sources or project.may_change(lines[0].path)):
            editor.edit_text(lines[0].path, lines[0].start, lines[0].end, "".join(edit.text for edit in lines))
    spellings = _spellings(version)
    imports = {"_empty": (spellings["module"], spellings["Empty"]), "add_retries": ("datetime", "timedelta")}
    for part in (part for part in _with_callees(name) if not present or part not in present.scope.symbols):
        editor.append(path, *_parsed(Template(_FUNCTIONS[part]).substitute(spellings)))
        editor.needs += [Import(path, *imports[part])] if part in imports else []
    editor.needs.append(Import(module.path, dotted, name))


_parsed = cache(build.statements)


def _with_callees(name: str) -> list[str]:
    callees = [other for other in _FUNCTIONS if other != name and f" {other}(" in _FUNCTIONS[name]]
    return [*callees, name]


def _spellings(version: tuple[int, int]) -> dict[str, str]:
    is_modern = version >= (2, 3)
    home = "airflow.providers.standard.operators" if version >= (3, 0) else "airflow.operators"
    return {
        "module": f"{home}.empty" if is_modern else f"{home}.dummy",
        "Empty": "EmptyOperator" if is_modern else "DummyOperator",
        "dag": "group.dag" if is_modern else "next((task.dag for task in group), None)",
        "owner": "task.task_group" if is_modern else "group",
        "join_rule": "none_failed_min_one_success" if version >= (2, 2) else "none_failed_or_skipped",
        "gate": GATE,
        "join": JOIN,
    }


def _packages(project: Project) -> dict[Path, list[tuple[Path, str]]]:
    """For each file, the helper's place in the top package through which the project imports that file."""
    found: defaultdict[Path, list[tuple[Path, str]]] = defaultdict(list)
    for module in project.loaded_modules:
        # An import in a `try` may be one that fails where Airflow runs.
        for statement in (one for one in module.import_statements if parent(one) is module.tree):
            is_absolute = isinstance(statement, ast.Import) or not statement.level
            for local in project.imports.locals_of(statement.names[0]) if is_absolute else ():
                root = Path(local.root)
                if local.file and root not in project.layout.dag_folders and local.file.parent != root:
                    package = local.file.relative_to(root).parts[0]
                    found[local.file] += [(root / package / f"{NAME}.py", f"{package}.{NAME}")] * (package != "airflow")
    return found


def _in_dag_folder(project: Project, user: Module) -> tuple[Path, str]:
    folders = project.layout.dag_folders
    return next((folder for folder in folders if user.path.is_relative_to(folder)), folders[0]) / f"{NAME}.py", NAME
