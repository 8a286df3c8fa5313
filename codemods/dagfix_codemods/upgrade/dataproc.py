"""Replaces Google's operators for one kind of Dataproc job with `DataprocSubmitJobOperator`.

## What it does

`DataprocSubmitPySparkJobOperator(main=..., arguments=..., cluster_name=...)` becomes
`DataprocSubmitJobOperator(job={"placement": {...}, "pyspark_job": {...}})`. So do the operators for Spark, Hadoop,
Hive, Pig and Spark SQL, also under their names of 1.10. It is always a decision.

## Why

The provider no longer has them, so each file that imports one fails, and each DAG file that imports that.

## What it leaves

A subclass; a call with `**` arguments, with no `region`, or whose `default_args` describe the job; a query in a
template file; and a `main` that is a local path, which the old operator uploaded. `moved` lists those as a name that
is gone.

## Safety

The job is the one that the old operator built, but Dataproc chooses its id: `job_name` and the `airflow-version` label
go. All of the job is now rendered as a template.
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from dagfix.analysis.airflow.api import airflow_name
from dagfix.analysis.airflow.dags import Dags
from dagfix.analysis.flow.strings import HOLE, known_text
from dagfix.analysis.project import Project
from dagfix.analysis.python.tree import has_unpacking, keyword
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.edit.build import Expression
from dagfix.rewrite.engine.change import Change, Skip
from dagfix_codemods.upgrade.fixes import Fix, changes, modules_with

_OLD = re.compile(r"Data[pP]roc(?:Submit)?(PySpark|SparkSql|Spark|Hadoop|Hive|Pig)(?:Job)?Operator")
_NEW = "airflow.providers.google.cloud.operators.dataproc", "DataprocSubmitJobOperator"
_CAVEAT = "Dataproc now chooses the job's id, and a local main file is no longer uploaded"
_FIELDS = {
    "main": "main_python_file_uri",
    "main_jar": "main_jar_file_uri",
    "main_class": "main_class",
    "query": "query_list",
    "query_uri": "query_file_uri",
    "variables": "script_variables",
    "arguments": "args",
    "archives": "archive_uris",
    "files": "file_uris",
    "pyfiles": "python_file_uris",
    "dataproc_jars": "jar_file_uris",
    "dataproc_properties": "properties",
}
_OF_THE_JOB = (*_FIELDS, "cluster_name", "labels", "job_name", "job_error_states")
# 1.10 had the kind of job in these two.
_KIND_IN_NAME = re.compile(r"(?<=^dataproc)_[a-z]+(?=_(jars|properties)$)")
_TEMPLATE_FILES = (".q", ".hql", ".pg", ".pig")


def find(project: Project) -> Iterator[Change | Skip]:
    calls = (call for module in modules_with(project, "Dataproc", "DataProc") for call in module.nodes(ast.Call))
    fixes = (
        Fix(call, f"Replace {old[0]} with {_NEW[1]}", partial(_replace, call, old[1]), _CAVEAT)
        for call in calls
        if (old := _OLD.fullmatch(airflow_name(project.names, call.func))) and _is_written_out(project, call)
    )
    return changes(project, fixes if project.at_least((3, 0)) else ())


def _is_written_out(project: Project, call: ast.Call) -> bool:
    defaults = project.fact(Dags).default_args(call).values
    is_inherited = any(name in defaults and not keyword(call, name) for name in _OF_THE_JOB)
    has_region = keyword(call, "region") or "region" in defaults
    main, query = (known_text(project.names, keyword(call, name)) for name in ("main", "query"))
    is_local = keyword(call, "main") and "://" not in main and not main.startswith((HOLE, "{{"))
    is_plain = not (call.args or has_unpacking(call) or is_inherited or is_local or query.endswith(_TEMPLATE_FILES))
    return bool(has_region) and is_plain


def _replace(call: ast.Call, kind: str, editor: Editor) -> None:
    given = {_KIND_IN_NAME.sub("", one.arg or ""): one for one in call.keywords}
    values = {
        name: editor.keep(one.value) for name, one in given.items() if name in (*_FIELDS, "cluster_name", "labels")
    }
    if "query" in values:
        values["query"] = _dict({"queries": build.sequence(values["query"])})
    job = {
        "placement": _dict({"cluster_name": values.get("cluster_name", build.literal("cluster-1"))}),
        **({"labels": values["labels"]} if "labels" in values else {}),
        f"{'spark_sql' if kind == 'SparkSql' else kind.lower()}_job": _dict(
            {field: values[name] for name, field in _FIELDS.items() if name in values}
        ),
    }
    editor.replace(call.func, editor.need(call, *_NEW))
    editor.add_keyword(call, "job", _dict(job))
    for name in given.keys() & _OF_THE_JOB:
        editor.remove(given[name])


def _dict(entries: dict[str, Expression]) -> Expression:
    return build.dictionary((build.literal(key), value) for key, value in entries.items())
