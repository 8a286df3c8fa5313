"""Code whose failure is caught, and that must therefore fail where it stands."""

import ast
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import ancestors, blocks_around, function_around, last_name, module_of, statement_of
from dagfix.catalog.loggers import LOG_METHODS

MISSING_VARIABLE = frozenset({"KeyError", "LookupError", "AirflowRuntimeError", "AirflowNotFoundException"})
MISSING_LIBRARY = frozenset({"ImportError", "ModuleNotFoundError"})

_ANYTHING = frozenset({"Exception", "BaseException", "AirflowException"})


def is_guard(block: ast.AST) -> bool:
    """A `try` with an `except`, or a `with suppress(...)`."""
    return bool(getattr(block, "handlers", None)) or any(_suppressions(block))


def only_raises(block: ast.AST) -> bool:
    """A `try` whose handlers at most print or log, and then raise the same error or another."""
    handlers = block.handlers if isinstance(block, ast.Try) else []
    return bool(handlers) and all(
        isinstance(handler.body[-1], ast.Raise) and all(map(_only_tells, handler.body[:-1])) for handler in handlers
    )


def _only_tells(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Name(id="print"))):
            return True
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=method))):
            return method in LOG_METHODS and "log" in last_name(owner).lower()
    return False


def guard_of(project: Project, node: ast.AST) -> ast.AST | None:
    """Around a read, around a parse-time call of its function, or around an import of its module."""
    pending, seen, errors = [node], set[Function](), MISSING_VARIABLE
    for place in pending:
        for guard in _guards_around(project, place):
            if not only_raises(guard):
                return guard
            raised = (part for found in ast.walk(guard) if isinstance(found, ast.Raise) for part in ast.walk(found))
            errors |= {part.id for part in raised if isinstance(part, ast.Name)}
        function = function_around(place)
        if function and function not in seen:
            seen.add(function)
            pending += filter(project.phases.parsing, project.calls.places_running(function))
    return import_guard(project, module_of(node), errors)


def _guards_around(project: Project, node: ast.AST) -> Iterator[ast.AST]:
    """Also outside a class body, and in a context manager of the project's."""
    for block in takewhile(lambda outer: not isinstance(outer, Function), ancestors(statement_of(node))):
        yield from [block] if is_guard(block) else ()
        for item in block.items if isinstance(block, ast.With) else ():
            manager = project.names.definition(getattr(item.context_expr, "func", item.context_expr))
            inside = ast.walk(manager.bindings[0]) if manager else ()
            yield from (block for part in inside if _swallows_errors(part))


def _swallows_errors(node: ast.AST) -> bool:
    if isinstance(node, Function) and node.name == "__exit__":
        results = (part.value for part in ast.walk(node) if isinstance(part, ast.Return) and part.value)
        return any(not isinstance(result, ast.Constant) or result.value for result in results)
    return is_guard(node) and not only_raises(node) and any(isinstance(part, ast.Yield) for part in ast.walk(node))


def import_guard(project: Project, module: Module, errors: frozenset[str]) -> ast.AST | None:
    """One that carries on without the module if importing it raises one of the errors."""
    guards = project.fact(_import_guards)
    return next((guard for guard, caught, paths in guards if module.path in paths and caught & errors), None)


def _import_guards(project: Project) -> list[tuple[ast.AST, frozenset[str], frozenset[Path]]]:
    return [
        (guard, caught, project.loads(imported.path))
        for module in project.loaded_modules
        for statement, guard in module.fact(_guarded_imports)
        if (caught := _caught(project, guard))
        for imported in project.imports.run_by(statement)
    ]


def _guarded_imports(module: Module) -> list[tuple[ast.Import | ast.ImportFrom, ast.AST]]:
    if "try:" not in module.text and "suppress" not in module.text:
        return []
    return [
        (statement, block)
        for statement in module.import_statements
        for block in blocks_around(statement)
        if is_guard(block) and statement in getattr(block, "body", ()) and not _guards_the_work_too(block)
    ]


def _guards_the_work_too(guard: ast.AST) -> bool:
    """A function's `try` that imports and then calls still catches an error that comes at the call."""
    nodes = (node for statement in getattr(guard, "body", ()) for node in ast.walk(statement))
    return function_around(guard) is not None and any(isinstance(node, ast.Call) for node in nodes)


def _caught(project: Project, guard: ast.AST) -> frozenset[str]:
    types: list[ast.expr | None] = [given for call in _suppressions(guard) for given in call.args]
    types += [handler.type for handler in getattr(guard, "handlers", ()) if _carries_on(project, handler)]
    names = frozenset(last_name(node) for found in types if found for node in ast.walk(found))
    return MISSING_VARIABLE | MISSING_LIBRARY if None in types or names & _ANYTHING else names


def _carries_on(project: Project, handler: ast.ExceptHandler) -> bool:
    """It neither gives up, nor only tries another path to the project's modules."""
    last = handler.body[-1]
    is_other_path = isinstance(last, ast.Import | ast.ImportFrom) and project.imports.run_by(last)
    return not isinstance(last, ast.Raise) and not is_other_path


def _suppressions(block: ast.AST) -> Iterator[ast.Call]:
    managers = (item.context_expr for item in block.items) if isinstance(block, ast.With) else ()
    return (call for call in managers if isinstance(call, ast.Call) and last_name(call.func) == "suppress")
