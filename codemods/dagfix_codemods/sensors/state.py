"""What the project's own code keeps from one poke to the next. Each reschedule parses the file in a new process."""

import ast
import sys
from collections.abc import Iterator

from dagfix.analysis.calls import defaults, parameters
from dagfix.analysis.known_calls import MUTATORS
from dagfix.analysis.mappings import Mappings
from dagfix.analysis.project import Project
from dagfix.analysis.scopes import Function
from dagfix.analysis.tree import call_of, class_around, is_inside, last_name, parent, scope_of, symbol_of
from dagfix.catalog.facts import UNKNOWN, Method
from dagfix.catalog.reader.flow import ValueFlow
from dagfix.catalog.reader.methods import read_method
from dagfix.rewrite.codemod import Blocked
from dagfix_codemods.sensors.sites import Sensor

Code = Function | ast.Lambda

KEEPS_STATE = "it keeps state between pokes, which each reschedule loses"
KEEPS_XCOM = "it keeps state in its own XCom, which each reschedule clears"
_CURE = "keep that in a Variable or outside Airflow"
_NOT_FOR_POKES = frozenset({"dag", "task_group", "default_args", "start_date", "end_date", "doc", "doc_md", "sla"})
_CHANGING_CALLS = frozenset({"now", "utcnow", "today", "yesterday", "tomorrow", "days_ago", "uuid1", "uuid4"})
_CHANGING_PREFIXES = ("random.", "time.time", "time.monotonic", "time.perf_counter", "tempfile.mk")


def refuse_if_stateful(project: Project, sensor: Sensor) -> None:
    arguments = {
        key: values
        for key, values in sensor.given.values.items()
        if key not in _NOT_FOR_POKES and not key.endswith("_callback")
    }
    entries = [
        code for key, values in arguments.items() for value in values for code in _callables(project, key, value)
    ]
    if isinstance(sensor.definition, Function):
        entries.append(sensor.definition)
    sites = project.fact(Mappings).provenance.sites
    lineage = sites.lineage(sensor.definition) if isinstance(sensor.definition, ast.ClassDef) else []
    methods = [member for owner in lineage for member in owner.body if isinstance(member, Function)]
    reached = _reached(project, [*entries, *(method for method in methods if method.name == "poke")])
    read = [name for code in reached for name in ast.walk(code) if _is_from_outside(name, code)]
    # The catalog has read the class's own methods, but not the functions that they call.
    _refuse_writes([code for code in reached if code not in methods])
    _refuse_changes(project, reached, [*_lasting_parameters(reached, entries), *filter(_is_variable, read)])
    _refuse_own_xcom(reached)
    if changing := _changing_call(project, [*(value for values in arguments.values() for value in values), *read]):
        cure = "use a template, such as {{ data_interval_end }}"
        raise Blocked.at(changing, "it uses a time or a random value that each reschedule would work out anew", cure)


def _callables(project: Project, key: str, written: ast.expr) -> Iterator[Code]:
    """The project's code that an argument may run."""
    mappings = project.fact(Mappings)
    sites = mappings.provenance.sites
    for value in mappings.values(written):
        dotted = project.names.qualified(value) or ""
        if isinstance(value, Code):
            yield value
        elif isinstance(value, ast.Call) and project.names.qualified(value.func) == "functools.partial" and value.args:
            yield from _callables(project, key, value.args[0])
        elif isinstance(value, ast.expr) and (methods := sites.methods(value, "__call__")):
            yield from methods
        elif key == "python_callable" and dotted.partition(".")[0] not in sys.stdlib_module_names:
            raise Blocked.at(value, "its callable cannot be read", "set the mode if it keeps no state between pokes")


def _reached(project: Project, entries: list[Code]) -> list[Code]:
    mappings = project.fact(Mappings)
    found = list(dict.fromkeys(entries))
    for code in found:
        body = code.body if isinstance(code.body, list) else [code.body]
        for call in (node for part in body for node in ast.walk(part) if isinstance(node, ast.Call)):
            called = mappings.provenance.sites.targets(call) or mappings.values(call.func)
            found += [target for target in dict.fromkeys(called) if isinstance(target, Code) and target not in found]
    return found


def _refuse_writes(reached: list[Code]) -> None:
    """To globals, to a closure, or to an object that was there before the poke."""
    made_anew = {_class_of(code) for code in reached if getattr(code, "name", "") == "__init__"}
    for code in reached:
        method = _read(code)
        is_inner = any(code is not outer and is_inside(code, outer) for outer in reached)
        if (method.shared_writes and not is_inner) or (method.writes and _class_of(code) not in {None, *made_anew}):
            raise Blocked.at(code, KEEPS_STATE, _CURE)


def _lasting_parameters(reached: list[Code], entries: list[Code]) -> Iterator[ast.arg]:
    """Every poke gets the same op_args, op_kwargs and defaults."""
    for code in reached:
        function = _as_function(code)
        mutable = {name for name, value in defaults(function).items() if not isinstance(value, ast.Constant)}
        yield from (named for named in parameters(function) if code in entries or named.arg in mutable)
        yield from filter(None, [code.args.kwarg] if code in entries else [])


def _refuse_changes(project: Project, reached: list[Code], lasting: list[ast.AST]) -> None:
    provenance = project.fact(Mappings).provenance
    for holder in (holder for node in lasting for holder in provenance.holders(node)):
        if (change := _change_in_place(holder)) and any(is_inside(change, code) for code in reached):
            raise Blocked.at(change, KEEPS_STATE, _CURE)


def _refuse_own_xcom(reached: list[Code]) -> None:
    methods = [_read(code) for code in reached]
    pushes = {key for method in methods for key in method.pushes}
    pulls = {key for method in methods for key in method.pulls}
    if pushes and pulls and (pushes & pulls or UNKNOWN in pushes | pulls):
        pusher = next(code for code, method in zip(reached, methods, strict=True) if method.pushes)
        raise Blocked.at(pusher, KEEPS_XCOM, _CURE)


def _change_in_place(holder: ast.AST) -> ast.AST | None:
    outer = parent(holder)
    if isinstance(outer, ast.Call) and last_name(outer.func) == "next":
        return outer
    if isinstance(outer, ast.Assign) and holder is outer.value and (alias := symbol_of(outer.targets[0])):
        return next(filter(None, (_change_in_place(use) for use in alias.uses if use.lineno > outer.lineno)), None)
    if not isinstance(outer, ast.Attribute | ast.Subscript) or outer.value is not holder:
        return None
    call = call_of(outer) if last_name(outer) in MUTATORS else None
    # `logical_date.add(days=1)` changes nothing.
    is_mutator = call and not (last_name(outer) == "add" and call.keywords)
    return outer if is_mutator or not isinstance(outer.ctx, ast.Load) else _change_in_place(outer)


def _changing_call(project: Project, roots: list[ast.AST]) -> ast.Call | None:
    """A call made while parsing that gives something else each time, and on which the expressions depend."""
    mappings = project.fact(Mappings)
    pending, seen = list(roots), set(roots)
    for node in pending:
        if isinstance(node, Code | ast.ClassDef) or not hasattr(node, "parent"):
            continue
        if isinstance(node, ast.Call):
            dotted = project.names.qualified(node.func) or ""
            if dotted.rpartition(".")[2] in _CHANGING_CALLS or dotted.startswith(_CHANGING_PREFIXES):
                return node
            if dotted.startswith("airflow.") or project.classes.operator_built(node):
                continue  # a DAG or another task, of which only a name is taken
        parts = mappings.values(node)
        for part in parts if parts != [node] else ast.iter_child_nodes(node):
            if part not in seen:
                seen.add(part)
                pending.append(part)
    return None


def _is_from_outside(node: ast.AST, code: Code) -> bool:
    symbol = symbol_of(node) if isinstance(node, ast.Name) else None
    return symbol is not None and not is_inside(symbol.scope.node, code) and is_inside(scope_of(node).node, code)


def _is_variable(name: ast.AST) -> bool:
    """Not the module in `os.remove(...)`, which acts outside the process."""
    symbol = symbol_of(name)
    is_module = symbol is not None and isinstance(parent(symbol.bindings[0]), ast.Import)
    return not (is_module and last_name(parent(name) or name) in MUTATORS)


def _class_of(code: Code) -> ast.ClassDef | None:
    return None if isinstance(code, ast.Lambda) else class_around(code)


def _read(code: Code) -> Method:
    function = _as_function(code)
    return read_method(function, ValueFlow(function).run())


def _as_function(code: Code) -> Function:
    if not isinstance(code, ast.Lambda):
        return code
    return ast.FunctionDef("lambda", code.args, [ast.Return(code.body)], [], None, None, lineno=code.lineno)
