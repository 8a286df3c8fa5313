"""The edits that carry out a plan."""

import ast

from dagfix.analysis.flow.constants import Constant, constant_holding
from dagfix.analysis.flow.effects import Effects
from dagfix.analysis.python.import_graph import imported_module
from dagfix.analysis.python.scopes import Symbol
from dagfix.analysis.python.tree import block_of, last_name, module_of, parent, statement_of
from dagfix.rewrite.edit import Editor, build
from dagfix.rewrite.edit.lines import indent_of, trailing_comment
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.first_use.getters import cached_function
from dagfix_codemods.first_use.naming import getter_name, local_name
from dagfix_codemods.first_use.plan import Deferred, Plan


def write_plan(editor: Editor, plan: Plan) -> str:
    """Returns what became of the first constant, for a title. The editor may hold the templates of those that stay."""
    return _Writer(editor, plan).write()


class _Writer:
    def __init__(self, editor: Editor, plan: Plan) -> None:
        self._editor = editor
        self._project = editor.project
        self._plan = plan
        # A constant that stays is written twice: as a template where it is, and with the real values in its copy.
        self._copies = {deferred.constant: editor.aside() for deferred in plan.deferred if deferred.stays}

    def write(self) -> str:
        names = [self._redirect(deferred) for deferred in self._plan.deferred]
        for deferred, name in zip(self._plan.deferred, names, strict=True):
            if deferred.stays:
                self._editor.hold(deferred.constant.statement)
            if deferred.is_dead:
                self._remove(deferred)
            elif deferred.home:
                self._move(deferred, name)
            else:
                self._make_getter(deferred, name)
        home = self._plan.deferred[0].home
        return f"in {home.name}()" if home else f"on first use, with {names[0]}()"

    def _editor_of(self, node: ast.expr) -> Editor:
        holder = constant_holding(node) if self._copies else None
        return self._copies.get(holder, self._editor) if holder else self._editor

    def _redirect(self, deferred: Deferred) -> str:
        """Points the references, and the imports that lead to them, at the new name."""
        symbol, names = deferred.constant.symbol, self._project.names
        aliases = names.aliases(symbol)
        if deferred.home or deferred.is_dead:
            arriving = [other.constant.computation for other in self._plan.deferred]
            name = local_name(self._project, symbol, deferred.home, arriving) if deferred.home else ""
            for reference in deferred.references if name else ():
                self._editor_of(reference).replace(reference, name)
            for alias in aliases[1:]:
                self._repoint_import(deferred, alias, None, None)
            return name
        bare = [module_of(reference) for reference in deferred.references if isinstance(reference, ast.Name)]
        name = getter_name(self._project, symbol, [*(alias.module for alias in aliases), *bare])
        getters = {
            alias.name: name if alias.name == symbol.name else getter_name(self._project, alias, [alias.module])
            for alias in aliases
        }
        for alias in aliases[1:]:
            source = alias.bindings[0]
            assert isinstance(source, ast.alias)
            is_used = not set(deferred.references).isdisjoint(names.references(alias))
            self._repoint_import(deferred, alias, getters[source.name] if is_used else None, getters[alias.name])
        for reference in deferred.references:
            editor = self._editor_of(reference)
            editor.rename(reference, getters[last_name(reference)])
            editor.replace(reference, build.call(editor.keep(reference)))
        return name

    def _repoint_import(self, deferred: Deferred, alias: Symbol, getter: str | None, bound_as: str | None) -> None:
        is_still_used = deferred.stays and not set(self._project.names.references(alias)) <= self._leaving(deferred)
        for binding in alias.bindings:
            assert isinstance(binding, ast.alias)
            if getter:
                renamed = bound_as if bound_as != getter else None
                self._editor.add_import_beside(binding, imported_module(binding), getter, renamed)
            elif not is_still_used:
                self._check_import_may_go(binding)
            if not is_still_used:
                self._editor.remove_import(binding)

    def _leaving(self, deferred: Deferred) -> set[ast.expr]:
        """The references that no longer name the constant. One in a constant that stays is only copied."""
        references = self._project.names.references(deferred.constant.symbol)
        dead = {other.constant for other in self._plan.deferred if other.is_dead and not other.stays}
        holders = {reference: constant_holding(reference) for reference in references}
        return {
            reference
            for reference, holder in holders.items()
            if holder in dead or (reference in deferred.references and holder not in self._copies)
        }

    def _check_import_may_go(self, binding: ast.alias) -> None:
        for module in self._project.imports.run_by_name(binding):
            if effect := self._project.fact(Effects).on_import(module).effect:
                raise Blocked.at(effect, "its module may be imported for its effect")
        if parent(statement_of(binding)) is not module_of(binding).tree:
            raise Blocked.at(binding, "an import that nothing uses names it", "remove that import")

    def _remove(self, deferred: Deferred) -> None:
        constant = deferred.constant
        if deferred.stays:
            return
        if constant.statement is not constant.assignment:
            raise Blocked.at(constant.statement, "nothing uses what the file holds", "remove the block")
        _check_block_survives(constant.statement)
        self._editor.remove(constant.statement)

    def _move(self, deferred: Deferred, name: str) -> None:
        assert deferred.home
        assignment = deferred.constant.assignment
        if copy := self._copies.get(deferred.constant):
            annotation = copy.keep(assignment.annotation) if isinstance(assignment, ast.AnnAssign) else None
            moved = build.assign(name, copy.keep(deferred.constant.value), annotation)
        else:
            _check_block_survives(assignment)
            self._editor.rename(
                assignment.target if isinstance(assignment, ast.AnnAssign) else assignment.targets[0], name
            )
            moved = self._editor.take([assignment])
        self._editor.insert_first(deferred.home, moved)

    def _make_getter(self, deferred: Deferred, name: str) -> None:
        constant, editor = deferred.constant, self._editor
        statement, source = constant.statement, self._copies.get(constant, editor)

        def getter(*body: build.Statement) -> build.Block:
            returned = _annotation(constant)
            annotation = source.keep(returned) if returned else None
            return cached_function(editor, statement, name, *body, annotation=annotation)

        result = build.returns(source.keep(constant.value))
        if statement is not constant.assignment:
            source.replace(constant.assignment, result)
            if deferred.stays:
                editor.insert_below(statement, getter(source.keep_statements([statement])))
            else:
                editor.enclose([statement], getter())
        elif deferred.stays:
            editor.insert_below(statement, getter(result))
        else:
            editor.replace(statement, getter(build.with_comment(result, trailing_comment(statement))))


def _annotation(constant: Constant) -> ast.expr | None:
    """Less its `Final`."""
    annotation = constant.assignment.annotation if isinstance(constant.assignment, ast.AnnAssign) else None
    if annotation and last_name(getattr(annotation, "value", annotation)) == "Final":
        return annotation.slice if isinstance(annotation, ast.Subscript) else None
    return annotation


def _check_block_survives(statement: ast.stmt) -> None:
    """Other changes may remove the other assignments of its block, which must keep one statement."""
    block = block_of(statement)
    is_last = indent_of(statement) and len(block) > 1 and statement is block[-1]
    if is_last and all(
        isinstance(other, ast.Assign | ast.AnnAssign) and constant_holding(other.value or other) for other in block
    ):
        raise Blocked.at(statement, "its block holds nothing but assignments")
