"""Hands the child's `default_args` and params on to its tasks: through the group, or one by one."""

import ast

from dagfix.analysis.python.tree import keyword, parent
from dagfix.rewrite.edit.blocks import separator
from dagfix_codemods.subdags.find.tasks import WRAPPER, Task
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings import default_args
from dagfix_codemods.subdags.write.dicts import Item, display, item, items_of


def add_keyword(migration: Migration, call: ast.Call, code: str) -> None:
    last = call.keywords[-1] if call.keywords else call.args[-1]
    migration.draft.append(last, separator(last) + code)


def group_default_args(migration: Migration) -> list[Item]:
    """With the child's params in them, where that is right."""
    own, params = (keyword(migration.child.dag, key) for key in ("default_args", "params"))
    items = [item(migration, key, code) for key, code in default_args.resets(migration).items()]
    is_shared = all(map(default_args.is_shared, migration.sites))
    is_read = any(getattr(parent(use), "attr", "") == "default_args" for use in migration.uses)
    if not (is_shared and not is_read and (isinstance(own, ast.Attribute) or migration.version < (2, 2))):
        items += items_of(migration, own)
    if _settle_params(migration, params) and params:
        items.append(item(migration, "params", migration.draft.keep(params)))
    return items


def _settle_params(migration: Migration, params: ast.expr | None) -> bool:
    """Whether they go into the group's default_args, where they would beat a task's own."""
    tasks = [task for task in migration.all_tasks if task.kind != WRAPPER]
    with_own = [task for task in tasks if task.given("params") or len(task.calls) > 1 + bool(task.function)]
    if with_own and any("params" in default_args.of_child(site).values for site in migration.sites):
        migration.lose("the params in the child's default_args now beat a task's own", with_own[0].call)
    if params is None or migration.reader.is_unset(params):
        return False
    migration.note("The conf of a triggered run now overrides the child's params, as it does the parent's.")
    if not with_own and migration.version >= (2, 3):
        return True
    if not put_on_each_task(migration, "params", items_of(migration, params)):
        migration.lose("the child's `params` are lost, since not all its tasks are built in plain sight")
    return False


def put_on_each_task(migration: Migration, key: str, items: list[Item]) -> bool:
    """Gives every task the items of a dict, under its own. False if some task cannot be reached."""
    calls = [_visible_call(migration, task, key) for task in migration.all_tasks if task.kind != WRAPPER]
    if None in calls:
        return False
    for call in dict.fromkeys(filter(None, calls)):
        if own := keyword(call, key):
            migration.draft.replace(own, display([*items, *items_of(migration, own)]))
            migration.draft.keep(own)
        else:
            add_keyword(migration, call, f"{key}={display(items)}")
    return True


def _visible_call(migration: Migration, task: Task, key: str) -> ast.Call | None:
    call = task.calls[-1]
    is_plain = bool(call.keywords) and (keyword(call, key) or not task.given(key)) and not task.function
    return call if migration.is_in_region(call) and is_plain else None
