"""Hands the child's `default_args` and params on to its tasks: through the group, or one by one."""

from __future__ import annotations

import ast
from typing import NamedTuple

from dagfix.analysis.airflow.task import Task
from dagfix.analysis.python.tree import keyword, parent, string_value
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.build import Expression
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.program import real
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings import default_args


class Entry(NamedTuple):
    key: str | None
    """None for `**value`."""
    value: Expression


def group_default_args(migration: Migration) -> Expression | None:
    """With the child's params in them, where that is right. Before 2.2 they go to each task."""
    resets = [Entry(*entry) for entry in default_args.resets(migration).items()]
    own = keyword(migration.child.dag, "default_args")
    is_read = any(getattr(parent(use), "attr", "") == "default_args" for use in migration.uses)
    is_inherited = all(map(default_args.is_shared, migration.sites)) and not is_read
    is_inherited &= own is None or isinstance(own, ast.Attribute) or migration.version < (2, 2)
    params = [Entry("params", value) for value in [_settle_params(migration)] if value]
    if own and not (resets or params or is_inherited) and migration.version >= (2, 2):
        return migration.editor.keep(own)
    entries = [*resets, *([] if is_inherited else _child_entries(migration, "default_args")), *params]
    if entries and migration.version < (2, 2) and not _put_on_each_task(migration, "default_args", entries):
        migration.require((2, 2), migration.child.dag, "a group with default_args")
    return _merged(entries) if entries and migration.version >= (2, 2) else None


def child_argument(migration: Migration, key: str) -> Expression | None:
    """As it can be written in place of the child's `DAG(...)`, also if it came through `**`."""
    dag = migration.child.dag
    if own := keyword(dag, key):
        return migration.editor.keep(own)
    for unpacked in (given.value for given in dag.keywords if not given.arg):
        entries = migration.program.mappings.entries(unpacked)
        if key in entries.values and not isinstance(unpacked, ast.Name | ast.Attribute):
            raise Blocked.at(unpacked, "the child's arguments are computed in its DAG(...)", "give them by keyword")
        if key in entries.certain:
            return build.subscript(migration.editor.keep(unpacked), build.literal(key))
        if key in entries.values:
            return build.call(build.attribute(migration.editor.keep(unpacked), "get"), build.literal(key), _merged([]))
    return None


def _settle_params(migration: Migration) -> Expression | None:
    """Those that go into the group's default_args, where they would beat a task's own."""
    with_own = [task for task in real(migration.all_tasks) if task.given("params") or task.is_mapped]
    if any("params" in default_args.of_child(site).values for site in migration.sites):
        for task in with_own:
            migration.lose("the params in the child's default_args now beat a task's own", task.call)
    given = [value for site in migration.sites for value, _ in site.child_argument("params")]
    if all(migration.program.is_unset(value) or (isinstance(value, ast.Dict) and not value.keys) for value in given):
        return None
    migration.note("The conf of a triggered run now overrides the child's params, as it does the parent's.")
    if not with_own and migration.version >= (2, 3):
        return child_argument(migration, "params")
    if not _put_on_each_task(migration, "params", _child_entries(migration, "params")):
        migration.lose("the child's `params` are lost, since not all its tasks are built in plain sight", given[0])
    return None


def _put_on_each_task(migration: Migration, key: str, entries: list[Entry]) -> bool:
    """Under each task's own. False if some task cannot be reached."""
    calls = [_visible_call(migration, task, key) for task in real(migration.all_tasks)]
    for call in () if None in calls else dict.fromkeys(filter(None, calls)):
        if own := keyword(call, key):
            migration.editor.replace(own, _merged([*entries, *_entries(migration, own)]))
        else:
            migration.editor.add_keyword(call, key, _merged(entries))
    return None not in calls


def _visible_call(migration: Migration, task: Task, key: str) -> ast.Call | None:
    call = task.calls[-1]
    is_plain = bool(call.keywords) and (keyword(call, key) or not task.given(key)) and not task.function
    return call if migration.is_in_region(call) and is_plain else None


def _child_entries(migration: Migration, key: str) -> list[Entry]:
    if own := keyword(migration.child.dag, key):
        return _entries(migration, own)
    return [Entry(None, value) for value in [child_argument(migration, key)] if value]


def _entries(migration: Migration, mapping: ast.expr) -> list[Entry]:
    keep = migration.editor.keep
    if isinstance(mapping, ast.Dict) and all(not key or string_value(key) for key in mapping.keys):
        return [Entry(string_value(key), keep(value)) for key, value in zip(mapping.keys, mapping.values, strict=True)]
    may_be_none = None in migration.program.literals(mapping)
    return [Entry(None, build.either(keep(mapping), _merged([])) if may_be_none else keep(mapping))]


def _merged(entries: list[Entry]) -> Expression:
    """One dict, the later winning."""
    if len(entries) == 1 and entries[0].key is None:
        return entries[0].value
    kept = (one for n, one in enumerate(entries) if one.key is None or one.key not in dict(entries[n + 1 :]))
    return build.dictionary((None if key is None else build.literal(key), value) for key, value in kept)
