"""The edits that carry out a plan."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from dagfix.analysis.flow.constants import Constant, constant_holding
from dagfix.analysis.flow.effects import Effects
from dagfix.analysis.project import Project
from dagfix.analysis.python.import_graph import imported_module
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import (
    block_of,
    last_line,
    last_name,
    module_of,
    parent,
    span,
    statement_of,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit.lines import (
    body_indent,
    comments_above,
    edited_text,
    indent_of,
    indent_step,
    insert_in_body,
    opening_statements,
    own_comments,
    remove_statement,
    replace_lines,
    replace_node,
    trailing_comment,
)
from dagfix.rewrite.engine.change import Edit, Freed, Import
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.first_use.naming import Naming
from dagfix_codemods.first_use.plan import Deferred, Plan


@dataclass
class Written:
    edits: list[Edit] = field(default_factory=list)
    needs: list[Import] = field(default_factory=list)
    frees: list[Freed] = field(default_factory=list)
    how: str = ""
    """What became of the first constant, for a title."""


@dataclass(frozen=True)
class _Claim(Edit):
    """Equals no edit of another plan, so that two plans that share a constant are made one after the other."""

    root: Symbol | None = None


def write(project: Project, plan: Plan, template_edits: Sequence[Edit] = ()) -> Written:
    """`template_edits` are made too, in the constants that stay and elsewhere."""
    return _Writer(project, plan, template_edits).write()


def freed_names(node: ast.AST) -> list[Freed]:
    """The imports that may be unused once the node is gone."""
    symbols = dict.fromkeys(filter(None, map(symbol_of, ast.walk(node))))
    imported = [symbol for symbol in symbols if isinstance(symbol.bindings[0], ast.alias) and not symbol.scope.outer]
    return [Freed(symbol.module.path, symbol.name) for symbol in imported]


def _name_in(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.arg if isinstance(node, ast.arg) else ""


def _removal(statement: ast.stmt, moved_comments: Sequence[str] = ()) -> Edit:
    """Other changes may remove the other assignments of its block, which must keep one statement."""
    block = block_of(statement)
    is_last = indent_of(statement) and len(block) > 1 and statement is block[-1]
    if is_last and all(
        isinstance(other, ast.Assign | ast.AnnAssign) and constant_holding(other.value or other) for other in block
    ):
        raise Blocked.at(statement, "its block holds nothing but assignments")
    return remove_statement(statement, moved_comments)


class _Writer:
    def __init__(self, project: Project, plan: Plan, template_edits: Sequence[Edit]) -> None:
        self._project = project
        self._plan = plan
        self._naming = project.fact(Naming)
        self._template_edits = list(template_edits)
        self._redirects: dict[ast.expr, Edit] = {}
        self._written = Written()

    def write(self) -> Written:
        names = [self._redirect(deferred) for deferred in self._plan.deferred]
        written = self._written
        for deferred, name in zip(self._plan.deferred, names, strict=True):
            if deferred.is_dead:
                self._remove(deferred)
            elif deferred.home:
                self._move(deferred, name)
            else:
                self._make_getter(deferred, name)
        root = self._plan.deferred[0]
        written.edits = [
            _Claim(**vars(edit), root=root.constant.symbol) if edit.start < edit.end else edit for edit in written.edits
        ]
        for reference, redirect in self._redirects.items():
            if any(
                edit.path == redirect.path and edit.start <= redirect.start < edit.end for edit in self._template_edits
            ):
                raise Blocked.at(reference, "one string needs both a template and the value")
        written.edits += [*self._redirects.values(), *self._template_edits]
        written.how = f"in {root.home.name}()" if root.home else f"on first use, with {names[0]}()"
        return written

    def _redirect(self, deferred: Deferred) -> str:
        """Points the references, and the imports that lead to them, at the new name."""
        symbol, names = deferred.constant.symbol, self._project.names
        aliases = names.aliases(symbol)
        if deferred.home or deferred.is_dead:
            nodes = (node for other in self._plan.deferred for node in ast.walk(other.constant.computation))
            arriving = set(map(_name_in, nodes))
            name = self._naming.local(symbol, deferred.home, arriving) if deferred.home else ""
            self._redirects.update({reference: replace_node(reference, name) for reference in deferred.references})
            for alias in aliases[1:]:
                self._repoint_import(deferred, alias, None, None)
            return name
        bare = [module_of(reference) for reference in deferred.references if isinstance(reference, ast.Name)]
        name = self._naming.getter(symbol, [*(alias.module for alias in aliases), *bare])
        getters = {
            alias.name: name if alias.name == symbol.name else self._naming.getter(alias, [alias.module])
            for alias in aliases
        }
        for alias in aliases[1:]:
            source = alias.bindings[0]
            assert isinstance(source, ast.alias)
            is_used = not set(deferred.references).isdisjoint(names.references(alias))
            self._repoint_import(deferred, alias, getters[source.name] if is_used else None, getters[alias.name])
        for reference in deferred.references:
            old, end = last_name(reference), span(reference)[1]
            self._redirects[reference] = Edit(module_of(reference).path, end - len(old), end, f"{getters[old]}()")
        return name

    def _repoint_import(self, deferred: Deferred, alias: Symbol, getter: str | None, bound_as: str | None) -> None:
        module = alias.module
        renamed = bound_as if bound_as != getter else None
        is_still_used = deferred.stays and not set(self._project.names.references(alias)) <= self._leaving(deferred)
        for binding in alias.bindings:
            assert isinstance(binding, ast.alias)
            if not getter and not is_still_used:
                self._check_import_may_go(binding)
            if parent(statement_of(binding)) is module.tree:
                self._written.frees += [] if is_still_used else [Freed(module.path, alias.name, gone=True)]
                self._written.needs += (
                    [Import(module.path, imported_module(binding), getter, renamed)] if getter else []
                )
            elif getter:
                kept = [text_of(binding)] if is_still_used else []
                new = getter + (f" as {renamed}" if renamed else "")
                self._written.edits.append(replace_node(binding, ", ".join([*kept, new])))
            elif not is_still_used:
                raise Blocked.at(binding, "an import that nothing uses names it", "remove that import")

    def _leaving(self, deferred: Deferred) -> set[ast.expr]:
        """The references that no longer name the constant. One in a constant that stays is only copied."""
        staying = {other.constant for other in self._plan.deferred if other.stays}
        references = self._project.names.references(deferred.constant.symbol)
        dead = {other.constant for other in self._plan.deferred if other.is_dead} - staying
        holders = {reference: constant_holding(reference) for reference in references}
        return {
            reference
            for reference, holder in holders.items()
            if holder in dead or (reference in deferred.references and holder not in staying)
        }

    def _check_import_may_go(self, binding: ast.alias) -> None:
        for module in self._project.imports.run_by_name(binding):
            if effect := self._project.fact(Effects).on_import(module).effect:
                raise Blocked.at(effect, "its module may be imported for its effect")

    def _take(self, edits: dict[ast.expr, Edit], node: ast.AST) -> list[Edit]:
        inside = [found for found in ast.walk(node) if isinstance(found, ast.expr) and found in edits]
        return [edits.pop(found) for found in inside]

    def _computation(self, constant: Constant, lead: str, indent: str) -> list[str]:
        """The assignment with `lead` in the place of `NAME = `, at a new indentation."""
        from dagfix.rewrite.edit.syntax import reindent

        assignment, module = constant.assignment, constant.symbol.module
        target = assignment.annotation if isinstance(assignment, ast.AnnAssign) else assignment.targets[0]
        equals = re.compile(r"[\s)\\]*=[\s\\]*").match(module.text, span(target)[1])
        assert equals
        head = Edit(module.path, span(assignment)[0], equals.end(), "")
        value = edited_text(assignment, [head, *self._take(self._redirects, constant.value)])
        comment = trailing_comment(assignment)
        return [indent + lead + reindent(value, indent_of(assignment), indent) + (comment and "  " + comment)]

    def _remove(self, deferred: Deferred) -> None:
        constant = deferred.constant
        self._take(self._redirects, constant.statement)
        if deferred.stays:
            return
        if constant.statement is not constant.assignment:
            raise Blocked.at(constant.statement, "nothing uses what the file holds", "remove the block")
        self._written.edits.append(_removal(constant.statement))
        self._written.frees += freed_names(constant.statement)

    def _move(self, deferred: Deferred, name: str) -> None:
        constant, home = deferred.constant, deferred.home
        assert home
        indent, assignment = body_indent(home), constant.assignment
        annotation = f": {text_of(assignment.annotation)}" if isinstance(assignment, ast.AnnAssign) else ""
        lines = self._computation(constant, f"{name}{annotation} = ", indent)
        if deferred.stays:
            lines[-1] = lines[-1].removesuffix("  " + trailing_comment(assignment))
            self._written.edits.append(replace_node(assignment, self._as_template(constant)))
        else:
            above = comments_above(assignment)
            lines = [*(indent + comment for comment in above), *lines]
            self._written.edits.append(_removal(assignment, [*above, *own_comments(assignment)]))
        self._written.edits += insert_in_body(home, opening_statements(home), lines)

    def _as_template(self, constant: Constant) -> str:
        start, end = span(constant.statement)
        path = constant.symbol.module.path
        inside = [edit for edit in self._template_edits if edit.path == path and start <= edit.start < end]
        self._template_edits = [edit for edit in self._template_edits if edit not in inside]
        return edited_text(constant.statement, inside)

    def _make_getter(self, deferred: Deferred, name: str) -> None:
        constant = deferred.constant
        statement, module = constant.statement, constant.symbol.module
        indent, step = indent_of(statement), module.fact(indent_step)
        opening = []
        if isinstance(statement, ast.With):
            opening = self._with_header(statement, step)
        body = self._computation(constant, "return ", indent + step * (2 if opening else 1))
        getter = [
            f"{indent}@{self._cache(constant)}",
            f"{indent}def {name}(){self._returns(constant)}:",
            *opening,
            *body,
        ]
        gap = 1 if indent else 2
        if deferred.stays:
            getter[-1] = getter[-1].removesuffix("  " + trailing_comment(statement))
            self._written.edits.append(replace_node(statement, self._as_template(constant)))
            self._written.edits.append(
                replace_lines(module, last_line(statement) + 1, last_line(statement), getter, gap)
            )
        else:
            first = statement.lineno - len(comments_above(statement))
            lines = [*module.lines[first - 1 : statement.lineno - 1], *getter]
            self._written.edits.append(replace_lines(module, first, last_line(statement), lines, gap))

    def _with_header(self, block: ast.With, step: str) -> list[str]:
        module = module_of(block)
        start, end = module.line_start(block.lineno), module.line_start(block.body[0].lineno)
        edits = [edit for item in block.items for edit in self._take(self._redirects, item)]
        text = module.text[start:end]
        for edit in sorted(edits, key=lambda edit: -edit.start):
            text = text[: edit.start - start] + edit.text + text[edit.end - start :]
        return [step + line if line else line for line in text.splitlines()]

    def _returns(self, constant: Constant) -> str:
        if not isinstance(constant.assignment, ast.AnnAssign):
            return ""
        annotation: ast.expr | None = constant.assignment.annotation
        if annotation and last_name(getattr(annotation, "value", annotation)) == "Final":
            self._written.frees += freed_names(annotation)
            annotation = annotation.slice if isinstance(annotation, ast.Subscript) else None
        return f" -> {text_of(annotation)}" if annotation else ""

    def _cache(self, constant: Constant) -> str:
        """Airflow 2.10 still ran on Python 3.8, which has no `functools.cache`."""
        module = constant.symbol.module
        name, arguments = ("cache", "") if self._project.at_least((2, 11)) else ("lru_cache", "(maxsize=None)")
        wanted = Import(module.path, "functools", name)
        if "functools" in module.scope.symbols or not self._naming.is_only(name, f"functools.{name}", module):
            if not self._naming.is_only("functools", "functools", module):
                raise Blocked.at(constant.statement, "the name functools is taken")
            wanted, name = replace(wanted, name=None), f"functools.{name}"
        self._written.needs.append(wanted)
        return name + arguments
