"""How the code that builds the child learns the group's id and its parent DAG."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.flow.strings import Piece, pieces
from dagfix.analysis.flow.values import assigned_value
from dagfix.analysis.python.tree import (
    ancestors,
    block_of,
    has_unpacking,
    is_inside,
    keyword,
    module_of,
    parent,
    scope_of,
    statement_of,
    symbol_of,
)
from dagfix.rewrite.edit import build
from dagfix.rewrite.edit.build import Expression
from dagfix.rewrite.edit.signature import NewParameter
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.subdags.find.families import Site
from dagfix_codemods.subdags.ids import edits
from dagfix_codemods.subdags.ids.patterns import only, split_at_last_dot
from dagfix_codemods.subdags.migration import Migration

_OUT_OF_ORDER = "the child is made before its parent, and cannot move"


class GroupArguments:
    def __init__(self, migration: Migration) -> None:
        self._migration = migration
        self._child = migration.child
        self._editor = migration.editor
        self._opens_parent = False
        self.new_parameters: list[NewParameter] = []
        self.id_parameters = [name.id for name in _names(self._id_pieces()) if _is_parameter(name)]
        """Those that the child's id was made of. A new one takes the place of one that nothing reads any more."""
        self.label = self._label()
        self.is_ambient = all(site.is_ambient for site in migration.sites)
        self.parent = self._of_factory() if self._child.factory else self._of_inline(migration.sites[0])
        for site in migration.sites:
            self._open_blocks_at(site)

    def _id_pieces(self) -> list[Piece]:
        def expanded(node: Piece) -> list[Piece]:
            symbol = None if isinstance(node, str) else symbol_of(node)
            value = assigned_value(symbol) if symbol and symbol.scope is scope_of(self._child.dag) else None
            parts = pieces(value) if value else None if isinstance(node, str) else pieces(node)
            is_stable = parts is not None and all(map(_is_bound_once, _names(parts)))
            has_dot = any(isinstance(part, str) and "." in part for part in parts or ())
            return parts if parts and (value is None or (is_stable and has_dot)) else [node]

        return [piece for part in expanded(self._child.id or "") for piece in expanded(part)]

    def _label(self) -> Expression:
        migration, child_id, parts = self._migration, self._child.id, self._id_pieces()
        assert child_id is not None
        for site in migration.sites:
            if any("." in label for label in site.labels):
                raise Blocked.at(site.task_id, "the operator's id has a dot, which a group's cannot", "rename it")
        halves = split_at_last_dot(parts)
        tail = halves[1] if halves else parts[-1:]
        is_text = bool(halves) and any(isinstance(piece, str) for piece in tail)
        if is_text or all(self._is_task_id(site, tail) for site in migration.sites):
            return edits.string_of(migration, tail)
        if label := only(label for site in migration.sites for label in site.labels):
            return build.literal(label)
        if self._child.factory is None:
            task_id = migration.sites[0].task_id
            if any(_is_rebound(name, migration.region) for name in _names([task_id])):
                raise Blocked.at(
                    task_id, "the operator's id is not known yet where the child is made", "work it out above the child"
                )
            return self._editor.keep(task_id)
        for named in parameters(self._child.factory):
            if _is_bound_once(named) and all(self._is_task_id(site, [named]) for site in migration.sites):
                symbol = symbol_of(named)
                for use in symbol.uses[:1] if symbol else ():
                    self._editor.keep(use)
                return build.name(named.arg)
        for site in migration.sites:
            if len(site.made_by) > 1 or has_unpacking(site.made_by[0]):
                reason = "the child's id cannot be split into the parent's and the operator's"
                raise Blocked.at(child_id, reason, "give the factory the operator's id as an argument")
        given = {site.factory_call: self._editor.keep(site.task_id) for site in migration.sites if site.factory_call}
        self.new_parameters.append(
            NewParameter(migration.free_name("group_id"), "str", "str", "Id of the group", given)
        )
        return build.name(self.new_parameters[-1].name)

    def _is_task_id(self, site: Site, tail: Sequence[str | ast.AST]) -> bool:
        if len(tail) != 1 or isinstance(tail[0], str):
            return False
        passed = self._passed(site, tail[0])
        if passed is not None and ast.dump(passed) == ast.dump(site.task_id):
            return True
        values = site.program.literals(tail[0], site.child_frame)
        return all(isinstance(value, str) for value in values) and only(map(str, values)) == (only(site.labels) or "")

    def _passed(self, site: Site, node: ast.AST) -> ast.AST | None:
        """What stands for the node where the operator is."""
        symbol = symbol_of(node)
        if self._child.factory is None:
            return None if symbol and _is_rebound(node, self._migration.region) else node
        first = symbol.bindings[0] if symbol and len(symbol.bindings) == 1 else None
        passed = site.program.passed(first, site.child_frame) if isinstance(first, ast.arg) else None
        if passed and len(site.made_by) > 1:
            return self._passed(replace(site, made_by=site.made_by[:-1]), passed[0])
        return passed and passed[0]

    def _of_factory(self) -> Expression | None:
        migration, factory = self._migration, self._child.factory
        assert factory is not None
        for named in parameters(factory):
            symbol = symbol_of(named)
            pairs = [(self._passed(site, named), site.parent) for site in migration.sites]
            if symbol and all(one and other and ast.unparse(one) == ast.unparse(other) for one, other in pairs):
                if self.is_ambient:
                    return None
                for use in symbol.uses[:1]:
                    self._editor.keep(use)
                return build.name(named.arg)
        if self.is_ambient:
            return None
        if not all(
            site.parent and len(site.made_by) == 1 and not has_unpacking(site.made_by[0]) for site in migration.sites
        ):
            self._opens_parent = self.is_ambient = True
            return None
        given = {
            site.factory_call: self._editor.keep(site.parent)
            for site in migration.sites
            if site.factory_call and site.parent
        }
        is_annotated = any(named.annotation for named in parameters(factory))
        annotation = self._editor.keep(self._child.dag.func) if is_annotated else None
        name = migration.free_name("parent_dag", "parent")
        self.new_parameters.insert(0, NewParameter(name, annotation, "DAG", "The DAG that the group is part of", given))
        return build.name(name)

    def _group_to_open(self, site: Site) -> ast.expr | None:
        """The operator's `task_group=`. The new group joins that only if it is made in a `with` block of it."""
        given = site.keywords.values.get("task_group", ())
        if all(site.program.is_unset(value, site.frame) for value in given):
            return None
        group = keyword(site.call, "task_group")
        is_sure = group and all(site.program.tasks.is_group(value) for value, _ in site.program.values(group))
        if not is_sure or not site.made_by or parent(site.call) is not statement_of(site.call):
            cure = "make it in a `with` block of that group"
            raise Blocked.at(given[0], "the operator joins a group by `task_group=`", cure)
        return group

    def _open_blocks_at(self, site: Site) -> None:
        dag = site.parent if self._opens_parent and not site.is_ambient else None
        opened = [self._editor.keep(node) for node in (dag, self._group_to_open(site)) if node]
        if not opened:
            return
        statement = statement_of(site.call)
        if hasattr(statement, "body"):
            raise Blocked.at(site.call, "the operator is made in the head of a block", "give it a line of its own")
        self._editor.enclose([statement], build.with_block(opened))

    def _of_inline(self, site: Site) -> Expression | None:
        """A group needs its DAG to exist, and is inside whatever is open where it is made."""
        region = self._migration.region
        opened = [
            outer for outer in ancestors(site.call) if isinstance(outer, ast.With) and not is_inside(region[0], outer)
        ]
        late = [name for name in _names([site.parent] if site.parent else []) if _is_rebound(name, region)]
        if opened:
            self._move_child_down(statement_of(site.call))
        elif late:
            self._move_parent_up(late[0])
        if any(
            isinstance(outer, ast.For | ast.While) and not is_inside(region[0], outer) for outer in ancestors(site.call)
        ):
            raise Blocked.at(site.call, "one child is given to several operators", "build one child for each")
        return None if self.is_ambient or site.parent is None else self._editor.keep(site.parent)

    def _move_child_down(self, destination: ast.stmt) -> None:
        migration = self._migration
        moving = [migration.region[0]]
        for statement in migration.region[1:]:
            bound = {name.id for one in moving for name in _names([one]) if isinstance(name.ctx, ast.Store)}
            if any(name.id in bound for name in _names([statement])):
                moving = migration.region[: migration.region.index(statement) + 1]
        block = block_of(moving[0])
        passed = [name for name in _names(block[block.index(moving[-1]) + 1 :]) if name.lineno < destination.lineno]
        stored = {name.id for name in _names(moving) if isinstance(name.ctx, ast.Store)}
        touched = {name.id for name in _names(moving)}
        if any(name.id in (touched if isinstance(name.ctx, ast.Store) else stored) for name in passed):
            raise Blocked.at(moving[0], _OUT_OF_ORDER, "make the parent first")
        self._editor.insert_above(destination, self._editor.take(moving))

    def _move_parent_up(self, name: ast.Name) -> None:
        """With the assignments that it reads."""
        region, needed = self._migration.region, [name]
        moving: list[ast.stmt] = []
        for statement in reversed(region):
            if any(_is_rebound(read, [statement]) for read in needed):
                moving.append(statement)
                needed += _names([statement])
        bound = {found.id for found in _names(moving) if isinstance(found.ctx, ast.Store)}
        passed = [statement for statement in region[: region.index(moving[0])] if statement not in moving]
        is_plain = all(isinstance(statement, ast.Assign) and statement is not region[0] for statement in moving)
        if not is_plain or any(found.id in bound for found in _names(passed)):
            raise Blocked.at(name, _OUT_OF_ORDER, "make the parent first")
        self._editor.insert_above(region[0], *(self._editor.take([statement]) for statement in reversed(moving)))


def _names(parts: Sequence[str | ast.AST]) -> Iterator[ast.Name]:
    nodes = (node for part in parts if not isinstance(part, str) for node in ast.walk(part))
    return (node for node in nodes if isinstance(node, ast.Name))


def _is_parameter(name: ast.Name) -> bool:
    symbol = symbol_of(name)
    return symbol is not None and isinstance(symbol.bindings[0], ast.arg)


def _is_bound_once(name: ast.AST) -> bool:
    symbol = symbol_of(name)
    return symbol is None or len(symbol.bindings) == 1


def _is_rebound(name: ast.AST, statements: list[ast.stmt]) -> bool:
    symbol = symbol_of(name)
    bindings = symbol.bindings if symbol and symbol.module is module_of(name) else []
    return any(is_inside(binding, statement) for binding in bindings for statement in statements)
