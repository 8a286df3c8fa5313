"""Turns the child's `DAG(...)` into a `TaskGroup(...)`, and makes its tasks join that."""

from __future__ import annotations

import ast

from dagfix.analysis.airflow.task import Form, Task
from dagfix.analysis.flow.calls import call_given
from dagfix.analysis.flow.strings import pieces
from dagfix.analysis.python.tree import (
    ancestors,
    is_inside,
    keyword,
    parent,
    scope_of,
    statement_of,
    symbol_of,
)
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.build import Expression
from dagfix.rewrite.edit.lines import stands_alone
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.child_uses import AS_THE_PARENTS, MISUSED, USE_ARGUMENTS, check_uses
from dagfix_codemods.subdags.find.families import returns_of
from dagfix_codemods.subdags.ids import edits
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.settings.dag_arguments import has_same
from dagfix_codemods.subdags.write.task_defaults import group_default_args

_ON_A_GROUP_TOO = frozenset({"roots", "leaves", "default_args"})


def task_group_class(migration: Migration, near: ast.AST) -> Expression:
    homes = ["airflow.sdk", "airflow.utils.task_group"]
    return migration.editor.need(near, homes[migration.version < (3, 0)], "TaskGroup", also_from=homes)


class Group:
    def __init__(self, migration: Migration) -> None:
        self._migration = migration
        self._child = child = migration.child
        self._editor = migration.editor
        symbol = symbol_of(child.name)
        is_own = scope_of(child.name).outer is not None and symbol is not None and len(symbol.bindings) == 1
        self.name = (
            migration.free_name("group", "task_group") if is_own and "dag" in child.name.id.lower() else child.name.id
        )
        items = [item for use in migration.uses if isinstance(item := parent(use), ast.withitem)]
        self._blocks = [parent(item) for item in items] + [child.statement] * isinstance(child.statement, ast.With)
        self._direct = {use: task for task in migration.all_tasks for use in self._given_directly(task)}
        giving = [use for use in migration.uses if call_given(use) or getattr(parent(use), "attr", "") == "task"]
        loose = [use for use in giving if not self._is_in_block(use) and self._gives_tasks(use)]
        self._wraps = any(use not in self._direct for use in loose) or (bool(loose) and migration.version < (2, 3))
        self._check()

    def write(self, label: Expression, parent_dag: Expression | None, is_ambient: bool) -> None:
        """An ambient parent does not have to be named."""
        migration, child, editor = self._migration, self._child, self._editor
        editor.drop(child.dag)
        keywords = self._keywords()
        for use in migration.uses:
            self._rewrite_use(use, parent_dag, is_ambient)
        for statement in returns_of(child.factory) if child.factory else ():
            if isinstance(statement.value, ast.Call):
                # `return fill(child)` would now return the parent.
                editor.replace(statement, build.statement(editor.keep(statement.value)), build.returns(self.name))
        for annotation in (getattr(child.statement, "annotation", None), child.factory and child.factory.returns):
            if annotation and not (self._wraps and is_inside(annotation, child.statement)):
                editor.replace(annotation, task_group_class(migration, annotation))
        item = parent(child.dag)
        if parent_dag and not is_ambient:
            if isinstance(item, ast.withitem):
                editor.add_context(item, parent_dag)
            else:
                keywords = {"dag": parent_dag, **keywords}
        made = build.call(task_group_class(migration, child.dag), label, **keywords)
        if self._wraps:
            editor.replace(
                child.statement, build.with_block([made], editor.take(self._filling()[1:]), as_name=self.name)
            )
        else:
            self._rename(child.name)
            editor.replace(child.dag, made)

    def _keywords(self) -> dict[str, Expression]:
        migration = self._migration
        found = {} if migration.keeps_prefix else {"prefix_group_id": build.literal(False)}
        if default_args := group_default_args(migration):
            found["default_args"] = default_args
        if description := keyword(self._child.dag, "description"):
            text = self._editor.keep(description)
            may_be_none = None in migration.program.literals(description)
            found["tooltip"] = build.either(text, build.literal("")) if may_be_none else text
        return found

    def _filling(self) -> list[ast.stmt]:
        """The region, less the statements at its end that build nothing of the child."""
        migration, region = self._migration, self._migration.region
        calls = [*map(migration.outermost_call, migration.all_tasks), *migration.uses]
        last = max((n for n, one in enumerate(region) if any(is_inside(call, one) for call in calls)), default=0)
        return region if self._child.factory else region[: last + 1]

    def _rename(self, use: ast.Name) -> None:
        if use.id != self.name:
            self._editor.rename(use, self.name)

    def _rewrite_use(self, use: ast.Name, parent_dag: Expression | None, is_ambient: bool) -> None:
        editor, outer, call = self._editor, parent(use), call_given(use)
        if editor.is_gone(use):
            return
        if isinstance(outer, ast.Attribute) and outer.attr not in _ON_A_GROUP_TOO:
            self._rewrite_attribute(outer, use, parent_dag)
        elif call is None or not self._gives_tasks(use):
            if isinstance(outer, ast.withitem) and not is_ambient:
                editor.add_context(outer, self._parent(use, parent_dag))
            self._rename(use)
        elif isinstance(outer, ast.keyword) and not self._wraps and not self._is_in_block(use):
            if is_ambient:
                editor.rename(outer, "task_group")
                self._rename(use)
            else:
                editor.replace(use, self._parent(use, parent_dag))
                editor.add_keyword(call, "task_group", self.name, after=outer)
        elif is_ambient and use in self._direct:
            editor.remove(use)
        else:
            editor.replace(use, self._parent(use, parent_dag))

    def _parent(self, use: ast.Name, parent_dag: Expression | None) -> Expression:
        if parent_dag is None:
            self._migration.require((2, 3), use, "reading a group's DAG")
        return parent_dag or build.attribute(self.name, "dag")

    def _rewrite_attribute(self, attribute: ast.Attribute, use: ast.Name, parent_dag: Expression | None) -> None:
        migration, child_id = self._migration, self._child.id
        if not isinstance(attribute.ctx, ast.Load):
            if attribute.attr == "doc_md":
                migration.note("The child's doc_md is dropped: a group has no page of its own.")
                self._editor.remove(statement_of(attribute))
            else:
                migration.lose(f"the child's `{attribute.attr}` is set on the group, where it does nothing", use)
                self._rename(use)
        elif attribute.attr == "tasks":
            self._editor.replace(attribute, build.call("list", self.name))
        elif attribute.attr == "dag_id" and child_id:
            self._editor.replace(attribute, edits.string_of(migration, pieces(child_id) or [child_id]))
        elif attribute.attr in AS_THE_PARENTS:
            if not all(has_same(site, attribute.attr) for site in migration.sites):
                migration.lose(f"code reads the child's `{attribute.attr}`, and now gets the parent's", use)
            self._editor.replace(use, self._parent(use, parent_dag))
        else:
            raise Blocked.at(use, MISUSED, USE_ARGUMENTS)

    def _is_in_block(self, node: ast.AST) -> bool:
        return any(outer in self._blocks for outer in ancestors(node))

    def _gives_tasks(self, use: ast.Name) -> bool:
        """As opposed to being the operator's `subdag`."""
        return all(use is not site.given for site in self._migration.sites)

    def _given_directly(self, task: Task) -> list[ast.Name]:
        """The child in a `dag=` that surely takes a `task_group=` beside it."""
        takes_group = task.profile is not None and task.profile.complete and task.profile.forwards("task_group")
        given = [node for node, _ in task.given("dag") if isinstance(node, ast.Name) and node in self._migration.uses]
        is_alone = [
            self._migration.outermost_call(other) for other in self._migration.all_tasks if other.call is not task.call
        ]
        is_plain = takes_group and not task.given("task_group") and self._migration.outermost_call(task) not in is_alone
        return given if is_plain else []

    def _check(self) -> None:
        migration, child = self._migration, self._child
        symbol = symbol_of(child.name)
        if symbol and migration.program.names.takers(symbol):
            raise Blocked.at(
                migration.program.names.takers(symbol)[0],
                "another file uses the child DAG",
                "build the child in a function",
            )
        if self._wraps and (self._blocks or not stands_alone(child.statement)):
            raise Blocked.at(child.dag, "the child is filled both inside and outside a with block", "use one block")
        check_uses(migration)
        covered = self._filling() if self._wraps else []
        for task in (task for site in migration.sites for task in migration.built(site)):
            call = migration.outermost_call(task)
            if task.form is Form.LIBRARY and task in migration.all_tasks:
                migration.lose("a library builds some of the tasks, so their ids and settings are not checked", call)
            if task in migration.all_tasks or task.form is Form.UNENTERED:
                continue
            if self._is_in_block(call) or any(is_inside(call, statement) for statement in covered):
                raise Blocked.at(call, "a task of another DAG is built among the child's", "build it elsewhere")
            if not task.given("dag") and not migration.program.dags_of(task):
                raise Blocked.at(call, "a task gets its DAG only by being wired to another", "give it dag=")
