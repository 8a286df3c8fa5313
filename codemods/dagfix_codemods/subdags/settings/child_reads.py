"""What the child's tasks read about their own task, DAG and run. Much of that has another value in a group."""

import ast
import re
from collections.abc import Iterator
from enum import Enum

from dagfix.analysis.flow.calls import call_given
from dagfix.analysis.python.tree import ancestors, keyword, last_name, module_of, parent, span, string_value, text_of
from dagfix.catalog.loggers import LOG_METHODS
from dagfix.rewrite.edit.draft import range_of
from dagfix_codemods.subdags.find.task_code import ChildCode, Home, fields_holding, tags_in, templates_in
from dagfix_codemods.subdags.find.values_by_caller import is_from_context
from dagfix_codemods.subdags.ids import edits
from dagfix_codemods.subdags.ids.references import all_mentions, whole_string
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings.dag_arguments import SCHEDULES, is_as_parents


class Read(Enum):
    TASK_ID = "a task uses a task id, which gains the group's prefix"
    DAG_ID = "a task uses its DAG's id, which becomes the parent's"
    RUN = "a task looks at its run or its neighbours, which become the parent's"
    CONF = "a task reads `dag_run.conf`, which becomes the parent's"
    PARAMS = "the operator's `conf` no longer overrides the params that a task reads"
    OTHER_DATES = "a task uses the previous or next date, which now follow the parent's schedule"


_ATTRIBUTES = {
    **dict.fromkeys(["task_id", "get_task", "get_task_instance"], Read.TASK_ID),
    **dict.fromkeys(["dag_id", "safe_dag_id", "is_subdag"], Read.DAG_ID),
    **dict.fromkeys(
        ["get_task_instances", "tasks", "task_ids", "get_flat_relatives", "get_flat_relative_ids"], Read.RUN
    ),
    **dict.fromkeys(["upstream_task_ids", "upstream_list", "downstream_task_ids", "downstream_list"], Read.RUN),
    "run_type": Read.RUN,
    "conf": Read.CONF,
}
_WORDS = {
    **dict.fromkeys(["task_instance_key_str", "AIRFLOW_CTX_DAG_ID"], Read.DAG_ID),
    **dict.fromkeys(["prev_ds", "prev_ds_nodash", "prev_execution_date"], Read.OTHER_DATES),
    **dict.fromkeys(["next_ds", "next_ds_nodash", "next_execution_date"], Read.OTHER_DATES),
    "AIRFLOW_CTX_TASK_ID": Read.TASK_ID,
    "params": Read.PARAMS,
}
# The first part of a child's id is its parent's, and so is the first part of the parent's own.
_ROOT_ID = r"""\.(?:split|partition)\(\\?['"]\.\\?['"](?:, *1)?\)\[0\]"""
_CONTEXT = r"(?<!\w)(?:dag|ti|task|task_instance|dag_run|get_dagrun\(\))"
_IN_JINJA = re.compile(rf"""{_CONTEXT}(?:\.|\[\\?['"])(?=(\w+)\b(?!{_ROOT_ID}))""")
_OWN_ID_IN_PULL = re.compile(rf"\b(?:dag_id|task_ids) *= *{_CONTEXT}\.(?:dag|task)_id(?= *[,)])")
# Under another name, or through a filter, it cannot be followed.
_WHOLE_RUN = re.compile(r"(?:=\s*dag_run\s*-?%\}|(?<![\w.])dag_run\s*\|)")
_PARENT_DAG = re.compile(r"(?<=\bdag)\.parent_dag\b")
_TRIGGERED = re.compile(r"(?<![\w.])dag_run\.external_trigger\b")
_REPORTS = LOG_METHODS | {"print"}


def reads_of(migration: Migration, code: ChildCode) -> dict[Read, Home]:
    """Each with its first place."""
    return dict(reversed([*_in_templates(migration, code), *_in_python(migration, code)]))


def report_reads(migration: Migration, reads: dict[Read, Home]) -> None:
    has_conf = any(keyword(site.call, "conf") for site in migration.sites)
    stays = {
        Read.TASK_ID: not migration.keeps_prefix,
        Read.PARAMS: not has_conf,
        Read.OTHER_DATES: all(is_as_parents(site, *SCHEDULES) for site in migration.sites),
    }
    for read, home in reads.items():
        if not stays.get(read):
            migration.lose(read.value, home)
    if has_conf:
        migration.note("The operator's conf goes with it.")


def _in_templates(migration: Migration, code: ChildCode) -> Iterator[tuple[Read, Home]]:
    for home, written in tags_in(migration, code.work):
        tag = _OWN_ID_IN_PULL.sub("", written)
        yield from ((_ATTRIBUTES[name], home) for name in _IN_JINJA.findall(tag) if name in _ATTRIBUTES)
        yield from ((_WORDS[word], home) for word in re.findall(r"\w+", tag) if word in _WORDS)
        if _WHOLE_RUN.search(tag):
            yield Read.RUN, home


def _in_python(migration: Migration, code: ChildCode) -> Iterator[tuple[Read, Home]]:
    followed = {spot.node for found in (*migration.project.fact(all_mentions), *code.mentions) for spot in found.tasks}
    for node in code.work.nodes:
        if isinstance(node, ast.Attribute):
            read = None if node in followed else _of_attribute(migration, node)
        elif isinstance(node, ast.Call) and last_name(node.func) == "getattr" and len(node.args) > 1:
            is_own = is_from_context(migration.reader, node.args[0])
            read = _ATTRIBUTES.get(string_value(node.args[1]) or "") if is_own else None
        else:
            text = string_value(node) or last_name(node)
            read = next(
                (one for word, one in _WORDS.items() if word == text or (word.isupper() and word in text)), None
            )
        # A key that is missing raises in a log line too.
        if read and (read in (Read.CONF, Read.PARAMS) or not _only_reports(node)):
            yield read, node


def _of_attribute(migration: Migration, node: ast.Attribute) -> Read | None:
    read, call = _ATTRIBUTES.get(node.attr), call_given(node)
    if read is None or re.match(_ROOT_ID, module_of(node).text[span(node)[1] :][:40]):
        return None
    if (call and last_name(call.func) == "xcom_pull") or "xcom_pull" in text_of(whole_string(node)):
        return None
    if is_from_context(migration.reader, node.value):
        return None if last_name(node.value) == "self" and read in (Read.CONF, Read.RUN) else read
    return read if node.attr == "task_id" else None


def _only_reports(node: ast.AST) -> bool:
    outer = list(ancestors(node))
    is_logged = any(isinstance(call, ast.Call) and last_name(call.func) in _REPORTS for call in outer)
    return is_logged or any(isinstance(statement, ast.Raise) for statement in outer)


def follow_run(migration: Migration, code: ChildCode) -> None:
    """A task's DAG is now what its `parent_dag` was, and its run is no longer one that a task triggered."""

    def replace(home: Home, what: str, replacement: edits.Replacement | None) -> bool:
        if code.shared.holds(home) or not edits.write(migration, [replacement]):
            migration.lose(f"a task reads `{what}`, which has another value in a group", home)
            return False
        migration.alter(fields_holding(migration, [home]))
        return True

    for home, path, offset, text in templates_in(migration, code.reach):
        for found in _PARENT_DAG.finditer(text):
            is_read = text[found.end() :].startswith(".")
            replace(home, "parent_dag", ((path, offset + found.start(), offset + found.end()), "") if is_read else None)
        places = [(path, offset + found.start(), offset + found.end()) for found in _TRIGGERED.finditer(text)]
        if places and all(replace(home, "external_trigger", (place, "true")) for place in places):
            migration.note("`dag_run.external_trigger` was always true in the SubDAG, so its templates now say `true`.")
            if isinstance(home, ast.AST):
                comment = "# `true` was dag_run.external_trigger, which always held in a SubDAG."
                migration.draft.write_above(home, [comment])
    for node in code.reach.nodes:
        if isinstance(node, ast.Attribute) and node.attr == "external_trigger" and node in code.work.nodes:
            replace(node, node.attr, None)
        elif isinstance(node, ast.Attribute) and node.attr == "parent_dag" and last_name(node.value) != "self":
            path, _, end = range_of(node)
            # `if dag.parent_dag:` asks whether this is a SubDAG.
            is_tested = isinstance(parent(node), ast.If | ast.IfExp | ast.While | ast.Compare | ast.UnaryOp)
            replace(node, node.attr, None if is_tested else ((path, span(node.value)[1], end), ""))
