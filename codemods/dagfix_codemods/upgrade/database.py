"""Lists the code that opens Airflow's metadata database.

## What it does

Changes nothing. It names each session, each query of a model such as `DagRun` or `TaskInstance`, each `DagBag`, each
call of Airflow's internal API, each command such as `airflow dags trigger`, and each use of the connection
`airflow_db`, in tasks and while a file is parsed, with what can take its place.

## Why

Airflow 3 refuses the database to tasks and to DAG files. The file may load, and the task then fails.

## What it leaves

Tests, and the views and listeners of a plugin, which run beside the database.

## Safety

Nothing is written. `# dagfix: ignore[database]` takes a line off the list.
"""

import ast
import re
from collections.abc import Iterator

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.tree import (
    class_around,
    function_around,
    guard_around,
    is_docstring,
    parent,
    scope_of,
    statement_of,
    string_value,
)
from dagfix.rewrite.engine.change import Skip
from dagfix_codemods.upgrade.fixes import left, modules_with

_REASON = "a task or a DAG file opens the metadata database"
# At the start of the string or behind an operator of the shell, since documentation quotes these too.
_COMMAND = re.compile(
    r"(?:^|[;&|]|\$\()\s*"
    r"(airflow (?:(?:dags|tasks|db|variables|connections|pools) [a-z-]+|trigger_dag|backfill|clear))\b"
)
_REST = "Ask the REST API, with apache-airflow-client."
_STATES = "Use ti.get_task_states, ti.get_dagrun_state, ti.get_ti_count or ti.get_dr_count, or the REST API."
_CURES = {
    r"(settings\.(Session|engine)|utils\.(db|session)\.(create_session|provide_session))": _REST,
    r"models\.(\w+\.)?(DagRun|TaskInstance)(\.[a-z]\w*)?": _STATES,
    r"models\.(\w+\.)?XCom\.(get_many|get_one|set|clear|delete)": "Use ti.xcom_pull and ti.xcom_push.",
    r"models\.(\w+\.)?(\w*DagModel|Pool|RenderedTaskInstanceFields|TaskReschedule|Log)\.[a-z]\w*": _REST,
    r"(models|dag_processing)\.(\w+\.)?(DagBag|clear_task_instances)": _REST,
    r"api\.common\..*trigger_dag": "Use TriggerDagRunOperator, or the REST API.",
    r"(api\.(common|client)\..*|utils\.db\.[a-z]\w*)": _REST,
}


def find(project: Project) -> Iterator[Skip]:
    for module in modules_with(project, "import") if project.at_least((3, 0)) else ():
        if module.path in project.parsed_files or not project.layout.is_test(module.path):
            yield from {skip.line: skip for skip in (*_uses(project, module), *_in_strings(module))}.values()


def _in_strings(module: Module) -> Iterator[Skip]:
    for node in module.nodes(ast.Constant) if "airflow" in module.text else ():
        if not isinstance(node.value, str) or is_docstring(statement_of(node)):
            continue
        outer = parent(node)
        words = outer.elts if isinstance(outer, ast.List) and outer.elts[0] is node else [node]
        if command := _COMMAND.search(" ".join(string_value(word) or "" for word in words)):
            yield left(node, f"It runs {command[1]}", _REASON, _REST)
        elif node.value == "airflow_db":
            yield left(node, "It uses the connection airflow_db", _REASON, _REST)


def _uses(project: Project, module: Module) -> Iterator[Skip]:
    decorators = [one for function in module.functions for one in function.decorator_list]
    engines = [
        node.value for node in module.nodes(ast.Attribute) if node.attr in ("connect", "begin", "execute", "query")
    ]
    for node in (*decorators, *engines, *(call.func for call in module.nodes(ast.Call))):
        dotted = project.names.qualified(node) or ""
        if not dotted.startswith("airflow.") or guard_around(node) or _runs_beside_the_database(project, node):
            continue
        cure = next(
            (cure for name, cure in _CURES.items() if re.fullmatch(name, dotted.removeprefix("airflow."))), None
        )
        if cure:
            title = f"It uses {airflow_name(project.names, node)}"
            yield left(node, title, _REASON, cure)


def _runs_beside_the_database(project: Project, node: ast.expr) -> bool:
    """It is in a plugin's view or listener, and no task or DAG file is seen to run it."""
    if project.phases.parsing(node) or project.phases.may_run_in_task(node):
        return False
    text = scope_of(node).module.text
    function = function_around(node) or parent(node)
    owner = class_around(function) if isinstance(function, ast.FunctionDef) else None
    profile = project.classes.own_profile(owner) if owner else None
    is_for_tasks = profile is not None and (profile.is_operator or profile.is_hook)
    return not is_for_tasks and any(word in text for word in ("flask", "fastapi", "hookimpl", "AirflowPlugin"))
