"""Turns the child's `DAG(...)` into a `TaskGroup(...)`, and makes its tasks join that."""

import ast
from functools import partial

from dagfix.analysis.flow.calls import call_given
from dagfix.analysis.python.tree import (
    ancestors,
    function_around,
    is_inside,
    keyword,
    last_line,
    module_of,
    parent,
    scope_of,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit.blocks import column_at, fits, one_per_line, reindent_block, separator, step_at
from dagfix.rewrite.edit.draft import line_indent, range_of
from dagfix.rewrite.edit.lines import indent_of, stands_alone
from dagfix.rewrite.edit.signatures import without_keyword
from dagfix.rewrite.edit.syntax import reindent
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.child_uses import AS_THE_PARENTS, MISUSED, check_uses
from dagfix_codemods.subdags.find.tasks import FOREIGN, WRAPPER, Task
from dagfix_codemods.subdags.ids.strings import pieces
from dagfix_codemods.subdags.migration import Migration
from dagfix_codemods.subdags.write.dicts import Item, display, items_of
from dagfix_codemods.subdags.write.task_defaults import group_default_args, put_on_each_task

_ON_A_GROUP_TOO = frozenset({"roots", "leaves", "default_args"})


class Group:
    def __init__(self, migration: Migration) -> None:
        self._migration = migration
        self._child = child = migration.child
        self._draft = migration.draft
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

    def write(self, label: str, parent_dag: str, is_ambient: bool) -> None:
        """`parent_dag` is the code that names the parent, which an ambient one does not need."""
        migration, child, draft = self._migration, self._child, self._draft
        parent_dag = parent_dag or f"{self.name}.dag"
        arguments = self._arguments(label)
        for use in migration.uses:
            self._rewrite_use(use, parent_dag, is_ambient)
        draft.overwrite(range_of(child.name), self.name)
        for statement in module_of(child.dag).nodes(ast.Return):
            if child.factory and function_around(statement) is child.factory and isinstance(statement.value, ast.Call):
                # `return fill(child)` would now return the parent.
                draft.write_below(statement, [f"return {self.name}"])
                draft.patch(range_of(statement), lambda text: text.removeprefix("return").lstrip())
        for annotation in (getattr(child.statement, "annotation", None), child.factory and child.factory.returns):
            if annotation:
                draft.replace(annotation, self.class_name(annotation))
        opens_parent = not is_ambient and isinstance(child.statement, ast.With)
        if not is_ambient and not opens_parent:
            arguments.insert(1, f"dag={parent_dag}")
        kept = [given.value for given in child.dag.keywords if given.arg in ("default_args", "params", "description")]
        draft.save_comments(child.dag, [node for node in kept if not draft.is_gone(node)])
        if self._wraps:
            self._open_block(arguments)
        else:
            lead = f"{parent_dag}, " if opens_parent else ""
            draft.replace(child.dag, lead + self._call(arguments, column_at(child.dag) + len(lead)))

    def class_name(self, near: ast.AST) -> str:
        home = "airflow.sdk" if self._migration.version >= (3, 0) else "airflow.utils.task_group"
        return self._migration.imported(near, home, "TaskGroup")

    def _arguments(self, label: str) -> list[str]:
        migration, dag = self._migration, self._child.dag
        self._draft.drop(dag)
        arguments = [label, *([] if migration.keeps_prefix else ["prefix_group_id=False"])]
        if items := group_default_args(migration):
            if migration.version >= (2, 2):
                arguments.append(f"default_args={self._default_args(items)}")
            elif not put_on_each_task(migration, "default_args", items):
                migration.require((2, 2), dag, "a group with default_args")
        if description := keyword(dag, "description"):
            suffix = ' or ""' if None in migration.reader.literals(description) else ""
            arguments.append(f"tooltip={self._draft.keep(description)}{suffix}")
        return arguments

    def _default_args(self, items: list[Item]) -> str:
        dag, own = self._child.dag, keyword(self._child.dag, "default_args")
        indent, step = line_indent(dag) + step_at(self._child.statement), step_at(self._child.statement)
        if own and not self._draft.is_gone(own) and items == items_of(self._migration, own):
            return reindent(self._draft.text(own), line_indent(own), indent)
        if fits(module_of(dag), len(f"{indent}default_args=,"), display(items)):
            return display(items)
        return "".join(["{\n", *(f"{indent}{step}{code},\n" for _, code in items), indent, "}"])

    def _call(self, arguments: list[str], column: int) -> str:
        dag, name = self._child.dag, self.class_name(self._child.dag)
        indent, step = line_indent(dag), step_at(self._child.statement)
        flat = f"{name}({', '.join(arguments)})"
        tail = len(f" as {self.name}:") if self._wraps or isinstance(self._child.statement, ast.With) else 0
        if fits(module_of(dag), column + tail, flat):
            return flat
        return one_per_line(name, arguments, indent, step)

    def _open_block(self, arguments: list[str]) -> None:
        statement, *body = self._filling()
        indent, module = indent_of(statement), module_of(statement)
        self._draft.patch(
            range_of(statement), lambda _: f"with {self._call(arguments, len(indent) + 5)} as {self.name}:"
        )
        lines = module.path, module.line_start(last_line(statement) + 1), module.line_start(last_line(body[-1]) + 1)
        self._draft.patch(lines, lambda text: reindent_block(text, indent + step_at(statement)).lstrip("\n"))

    def _filling(self) -> list[ast.stmt]:
        """The region, less the statements at its end that build nothing of the child."""
        migration, region = self._migration, self._migration.region
        calls = [*map(migration.outermost_call, migration.all_tasks), *migration.uses]
        last = max((n for n, one in enumerate(region) if any(is_inside(call, one) for call in calls)), default=0)
        return region if self._child.factory else region[: last + 1]

    def _rewrite_use(self, use: ast.Name, parent_dag: str, is_ambient: bool) -> None:
        draft, outer, call = self._draft, parent(use), call_given(use)
        if draft.is_gone(use):
            return
        if isinstance(outer, ast.withitem):
            draft.replace(use, self.name if is_ambient else f"{parent_dag}, {self.name}")
        elif isinstance(outer, ast.Attribute) and outer.attr not in _ON_A_GROUP_TOO:
            self._rewrite_attribute(outer, use, parent_dag)
        elif call is None or not self._gives_tasks(use):
            draft.overwrite(range_of(use), self.name)
        elif isinstance(outer, ast.keyword) and not self._wraps and not self._is_in_block(use):
            own = "" if is_ambient else f"dag={parent_dag}{separator(outer)}"
            draft.overwrite(range_of(outer), f"{own}task_group={self.name}")
        elif is_ambient and use in self._direct:
            draft.patch(range_of(call), partial(without_keyword, "dag"))
        else:
            self._needs_parent(use, parent_dag)

    def _needs_parent(self, use: ast.Name, parent_dag: str) -> None:
        if parent_dag == f"{self.name}.dag":
            self._migration.require((2, 3), use, "reading a group's DAG")
        self._draft.overwrite(range_of(use), parent_dag)

    def _rewrite_attribute(self, attribute: ast.Attribute, use: ast.Name, parent_dag: str) -> None:
        child_id = self._child.id
        is_quoted = any(isinstance(outer, ast.JoinedStr) for outer in ancestors(use))
        if not isinstance(attribute.ctx, ast.Load):
            self._migration.lose(f"the child's `{attribute.attr}` is set on the group, where it does nothing", use)
            self._draft.overwrite(range_of(use), self.name)
        elif attribute.attr in AS_THE_PARENTS:
            self._needs_parent(use, parent_dag)
        elif attribute.attr == "tasks":
            self._draft.overwrite(range_of(attribute), f"list({self.name})")
        elif attribute.attr == "dag_id" and child_id and (isinstance(child_id, ast.Name) or not is_quoted):
            text = self._draft.keep(child_id)
            is_part = isinstance(child_id, ast.BinOp) and isinstance(parent(attribute), ast.BinOp | ast.Attribute)
            self._draft.overwrite(range_of(attribute), f"({text})" if is_part else text)
        elif attribute.attr != "dag_id" or not self._spell_in_fstring(attribute):
            raise Blocked.at(use, MISUSED)

    def _spell_in_fstring(self, attribute: ast.Attribute) -> bool:
        """`{child.dag_id}` becomes the parts that the id was made of."""
        path, start, end = range_of(attribute)
        parts = pieces(self._child.id) if self._child.id else None
        if not parts or module_of(attribute).text[start - 1 : end + 1] != f"{{{text_of(attribute)}}}":
            return False
        text = "".join(part if isinstance(part, str) else f"{{{self._draft.keep(part)}}}" for part in parts)
        self._draft.overwrite((path, start - 1, end + 1), text)
        return not set(text) & set("'\"")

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
        if symbol and migration.reader.names.takers(symbol):
            raise Blocked.at(migration.reader.names.takers(symbol)[0], "another file uses the child DAG")
        if self._wraps and (self._blocks or not stands_alone(child.statement)):
            raise Blocked.at(child.dag, "the child is filled both inside and outside a with block", "use one block")
        check_uses(migration)
        covered = self._filling() if self._wraps else []
        for task in (task for site in migration.sites for task in migration.built(site)):
            call = migration.outermost_call(task)
            if task.kind == FOREIGN and task in migration.all_tasks:
                migration.lose("a library builds some of the tasks, so their ids and settings are not checked", call)
            if task in migration.all_tasks or task.kind == WRAPPER:
                continue
            if self._is_in_block(call) or any(is_inside(call, statement) for statement in covered):
                raise Blocked.at(call, "a task of another DAG is built among the child's", "build it elsewhere")
            if not task.given("dag") and not migration.reader.dags.dags(task.call).found:
                raise Blocked.at(call, "a task gets its DAG only by being wired to another", "give it dag=")
