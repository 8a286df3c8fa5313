"""Names that are assigned once, unconditionally, and whether their value could as well be computed later."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from dagfix.analysis.airflow.lookups import Read, possible_writes, written_key
from dagfix.analysis.flow.calls import bind, defaults
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.flow.effects import Effects, Survey
from dagfix.analysis.flow.graph import FlowGraph
from dagfix.analysis.flow.kinds import Kinds
from dagfix.analysis.flow.setters import setters_of
from dagfix.analysis.flow.strings import HOLE, known_text, may_equal
from dagfix.analysis.flow.values import assigned_value, assignment_of
from dagfix.analysis.libraries.known_calls import Does, Kind, known_call
from dagfix.analysis.project import Project
from dagfix.analysis.python.annotations import quoted_names
from dagfix.analysis.python.caught_errors import guard_of, is_guard
from dagfix.analysis.python.hidden_uses import Obstacle, words_in_strings
from dagfix.analysis.python.import_graph import imported_name
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function, Symbol
from dagfix.analysis.python.tree import (
    annotation_around,
    blocks_around,
    call_of,
    is_inside,
    last_line,
    last_name,
    module_of,
    parent,
    scope_of,
    statement_of,
    symbol_of,
)


@dataclass(frozen=True)
class Constant:
    symbol: Symbol
    assignment: ast.Assign | ast.AnnAssign
    value: ast.expr
    statement: ast.stmt
    """The assignment, or the `with open(...)` that holds nothing else."""

    @property
    def computation(self) -> ast.AST:
        return self.value if self.statement is self.assignment else self.statement


def constant_named(symbol: Symbol | None) -> Constant | None:
    assignment = assignment_of(symbol) if symbol else None
    if not symbol or not assignment or not assignment.value or scope_of(assignment) is not symbol.scope:
        return None
    if not isinstance(symbol.scope.node, ast.Module | Function) or symbol.name.startswith("__"):
        return None
    if any(given.arg in ("task_id", "dag_id") for given in getattr(assignment.value, "keywords", ())):
        return None
    if not all(isinstance(block, ast.With) and not is_guard(block) for block in blocks_around(assignment)):
        return None
    outer = parent(assignment)
    statement = outer if isinstance(outer, ast.With) and _only_feeds(outer, assignment) else assignment
    return Constant(symbol, assignment, assignment.value, statement)


def _only_feeds(block: ast.With, assignment: ast.stmt) -> bool:
    opens = all(last_name(getattr(item.context_expr, "func", block)) in ("open", "urlopen") for item in block.items)
    return opens and block.body == [assignment]


def constant_holding(node: ast.AST) -> Constant | None:
    """The constant whose computation evaluates the node."""
    statement = statement_of(node)
    assignment = statement.body[0] if isinstance(statement, ast.With) else statement
    if not isinstance(assignment, ast.Assign | ast.AnnAssign) or scope_of(node).unit is not scope_of(statement):
        return None
    found = constant_named(
        symbol_of(assignment.targets[0] if isinstance(assignment, ast.Assign) else assignment.target)
    )
    return found if found and is_inside(node, found.computation) else None


def survey_of(project: Project, constant: Constant) -> Survey:
    return project.fact(Effects).of(constant.computation)


def obstacle_to_delay(project: Project, constant: Constant) -> Obstacle | None:
    """Why computing it on first use might give another value, or change what other code sees."""
    return project.fact(_first_obstacle)(constant)


def _first_obstacle(project: Project) -> Callable[[Constant], Obstacle | None]:
    return cache(lambda constant: next(_obstacles(project, constant), None))


def _obstacles(project: Project, constant: Constant) -> Iterator[Obstacle]:
    survey = survey_of(project, constant)
    if survey.effect:
        yield Obstacle.at(survey.effect, "computing it also changes something else")
    if obstacle := project.exposure.of(constant.symbol):
        yield obstacle
    if text := _text_naming(project, constant):
        yield Obstacle.at(text, "a library may look it up by the name that a string gives", "pass it to the query")
    if annotation := _annotation_naming(project, constant.symbol):
        yield Obstacle.at(annotation, "an annotation names it")
    if (
        isinstance(constant.value, ast.GeneratorExp)
        or last_name(getattr(constant.value, "func", constant.value)) == "open"
    ):
        yield Obstacle.at(constant.value, "it is used up as it is read")
    if (survey.reads or survey.work) and (guard := guard_of(project, constant.statement)):
        yield Obstacle.at(guard, "it is made under try")
    for read in survey.reads:
        if write := conflicting_write(project, read, constant):
            yield Obstacle.at(write, "a task also sets that Variable")
    for node in ast.walk(constant.computation):
        if isinstance(node, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom):
            yield Obstacle.at(node, "its expression cannot stand in a function of its own")
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node is not constant.symbol.bindings[0]:
            yield from _leaks(node, constant)
        elif isinstance(node, ast.Attribute) and not call_of(node) and not project.names.qualified(node):
            in_methods = (found for found in setters_of(project, node.attr) if self_class(found.value))
            yield from (Obstacle.at(found, "something that it is computed from changes later") for found in in_methods)
    own = [node for node in ast.walk(constant.computation) if isinstance(node, ast.Name)]
    for name in dict.fromkeys([*own, *survey.names]):
        yield from _later_changes(project, name, constant)


def _text_naming(project: Project, constant: Constant) -> ast.AST | None:
    """DuckDB, pandasql and numexpr take a table or a number from their caller's variables."""
    kind = project.fact(Kinds).of(constant.value)
    for alias in project.names.aliases(constant.symbol):
        text = alias.module.fact(words_in_strings).get(alias.name)
        if text and (kind is Kind.FRAME or (kind is Kind.OTHER and not project.names.references(constant.symbol))):
            return text
        if (text or kind is Kind.FRAME) and (reader := alias.module.fact(_reader_of_callers)):
            return reader
    return None


def _reader_of_callers(module: Module) -> ast.AST | None:
    named = (
        node for node in module.nodes(ast.alias) if known_call(imported_name(node) + ".x").does & Does.READS_CALLER
    )
    return next(named, None)


def _annotation_naming(project: Project, symbol: Symbol) -> ast.expr | None:
    aliases = project.names.aliases(symbol)
    quoted = (text for alias in aliases for text in alias.module.fact(quoted_names).get(alias.name, ()))
    return next(filter(annotation_around, project.names.references(symbol)), None) or next(quoted, None)


def _leaks(target: ast.Name, constant: Constant) -> Iterator[Obstacle]:
    """The `f` of `with open(...) as f` becomes a local."""
    symbol = symbol_of(target)
    for use in symbol.uses if symbol and symbol.scope is constant.symbol.scope else ():
        blocks = [block for block in blocks_around(use) if isinstance(block, ast.With)]
        if not any(symbol_of(item.optional_vars or item) is symbol for block in blocks for item in block.items):
            yield Obstacle.at(use, "other code uses the open file")


def _later_changes(project: Project, name: ast.Name, constant: Constant) -> Iterator[Obstacle]:
    local = symbol_of(name)
    if local and any(is_inside(binding, constant.statement) for binding in local.bindings):
        return
    if project.names.qualified(name):
        return  # what may change a library is `Staleness`'s question
    for symbol in dict.fromkeys(filter(None, (local, project.names.definition(name)))):
        rebindings = symbol.bindings if len(symbol.bindings) > 1 else []
        for change in (*rebindings, *project.fact(changes_to)(symbol)):
            is_own = scope_of(change).unit.node in survey_of(project, constant).code and isinstance(change, ast.Call)
            if not _precedes(change, symbol, constant) and not isinstance(change, ast.alias) and not is_own:
                yield Obstacle.at(change, "something that it is computed from changes later")
        if isinstance(parent(symbol.bindings[0]), ast.withitem):
            yield Obstacle.at(name, "it is computed from what a with statement holds open")


def changes_to(project: Project) -> Callable[[Symbol], list[ast.AST]]:
    """Cached, since a thousand constants may all be computed from one name."""

    def changes(symbol: Symbol) -> list[ast.AST]:
        if isinstance(symbol.bindings[0], Function) or isinstance(assigned_value(symbol), ast.Constant | ast.JoinedStr):
            return []
        return [*project.fact(FlowGraph).changes(symbol), *_commands(project, symbol)]

    return cache(changes)


def _commands(project: Project, symbol: Symbol) -> Iterator[ast.AST]:
    """`file.close()` and its like: a call whose result is dropped is there for its effect."""
    for use in project.names.references(symbol) if assignment_of(symbol) else ():
        method = parent(use)
        call = call_of(method) if isinstance(method, ast.Attribute) else None
        if call and isinstance(parent(call), ast.Expr):
            survey = project.fact(Effects).of_call(call)
            if survey.code or survey.first(Does.UNKNOWN | Does.CHANGES_OBJECT):
                yield call


def _precedes(change: ast.AST, symbol: Symbol, constant: Constant) -> bool:
    if isinstance(change, ast.arg):
        return True
    is_earlier = symbol.module is not constant.symbol.module or last_line(change) < constant.statement.lineno
    return scope_of(change).unit is symbol.scope and is_earlier


def conflicting_write(project: Project, read: Read, constant: Constant | None = None) -> ast.Call | None:
    """A `Variable.set` that may be of this key. One whose key is unknown counts in the files that use the value."""
    if read.kind != "Variable" or not (writes := project.fact(_writes)):
        return None
    key = known_text(project.names, read.key_node)
    references = project.names.references(constant.symbol) if constant else []
    near = {module_of(node) for node in (read.call, *references)}
    for call, written in writes:
        if may_equal(key, written) and (HOLE not in (key, written) or module_of(call) in near):
            return call
    return None


def _writes(project: Project) -> list[tuple[ast.Call, str]]:
    modules = [module for module in project.modules.values() if "Variable" in module.text]
    calls = [call for module in modules for call in module.fact(possible_writes)]
    running = [call for call in calls if project.phases.parsing(call) or project.phases.may_run_in_task(call)]
    keys = [(call, key) for call in running if (key := written_key(project.names, call))]
    given = [found for _, key in keys for found in _given_for(project, key)]
    return [(call, known_text(project.names, key)) for call, key in (*keys, *given)]


def _given_for(project: Project, key: ast.expr) -> list[tuple[ast.Call, ast.expr]]:
    """The calls of a wrapper whose parameter is the key, each with its argument."""
    symbol = symbol_of(key)
    function = symbol.scope.node if symbol and isinstance(symbol.bindings[0], ast.arg) else None
    if symbol is None or not isinstance(function, Function):
        return []
    calls = filter(None, map(call_of, project.names.references(wrapper))) if (wrapper := symbol_of(function)) else ()
    arguments = ((call, (defaults(function) | bind(function, call)).get(symbol.name)) for call in calls)
    return [(call, given) for call, given in arguments if given]
