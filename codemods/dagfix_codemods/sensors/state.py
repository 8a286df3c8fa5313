"""What the project's own code keeps from one poke to the next. Each reschedule parses the file in a new process."""

import ast
from collections.abc import Iterator

from dagfix.analysis.flow.calls import call_given, defaults, parameters
from dagfix.analysis.flow.callsites import self_class
from dagfix.analysis.flow.mappings import Mappings
from dagfix.analysis.flow.strings import HOLE, known_text, may_equal
from dagfix.analysis.libraries.known_calls import MUTATORS
from dagfix.analysis.project import Project
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    argument,
    call_of,
    class_around,
    is_inside,
    keyword,
    last_name,
    parent,
    scope_of,
    symbol_of,
)
from dagfix.catalog.reader.flow import ValueFlow
from dagfix.catalog.reader.methods import read_method
from dagfix.rewrite.engine.codemod import Blocked
from dagfix_codemods.sensors.pokes import Code, Poke, ingredients, poke_of, run_by
from dagfix_codemods.sensors.sites import Sensor

KEEPS_STATE = "it keeps state between pokes, which each reschedule loses"
KEEPS_XCOM = "it keeps state in its own XCom, which each reschedule clears"
_CURE = "keep that in a Variable or outside Airflow"
_MUTATORS = MUTATORS | {"appendleft", "popleft", "rotate"}
_CACHES = frozenset({"cache", "lru_cache", "cached_property"})
_CHANGING_CALLS = frozenset({"now", "utcnow", "today", "yesterday", "tomorrow", "days_ago", "uuid1", "uuid4"})
_CHANGING_PREFIXES = ("random.", "time.time", "time.monotonic", "time.perf_counter", "tempfile.mk")


def refuse_if_stateful(project: Project, sensor: Sensor) -> None:
    poke = poke_of(project, sensor)
    read = [name for code in poke.reached for name in run_by(code) if _is_from_outside(name, code)]
    fields = [node for code in poke.reached for node in run_by(code) if _is_field(node)]
    lasting = [*_lasting_parameters(poke), *filter(_is_variable, read), *filter(call_given, fields)]
    for found in (_writers(project, poke), _changes(project, poke, lasting), _first_readings(project, poke)):
        if state := next(found, None):
            raise Blocked.at(state, KEEPS_STATE, _CURE)
    if push := next(_pushes_pulled(project, sensor, poke), None):
        raise Blocked.at(push, KEEPS_XCOM, _CURE)
    for call in ingredients(project, [*poke.arguments, *read, *fields]):
        if _is_changing(project, call) and not poke.runs(call):
            cure = "use a template, such as {{ data_interval_end }}"
            raise Blocked.at(call, "it uses a time or a random value that each reschedule would work out anew", cure)


def _writers(project: Project, poke: Poke) -> Iterator[ast.AST]:
    """To globals, to a closure, or to an object that was there before the poke."""
    # The catalog has read the methods that `poke` calls, but neither functions nor a method used as a callable.
    has_poke = any(method.name == "poke" for method in poke.methods)
    callables = [code for code in poke.entries if getattr(code, "name", "") != "poke"]
    unread = [code for code in poke.reached if not has_poke or code in callables or code not in poke.methods]
    calls = project.fact(Mappings).provenance.sites.calls
    made_anew = {
        class_around(code)
        for code in unread
        if isinstance(code, Function) and code.name == "__init__"
        if not any(project.phases.parsing(call) and not poke.runs(call) for call in calls(code) or ())
    }
    for code in unread:
        function = _as_function(code)
        method = read_method(function, ValueFlow(function).run())
        # What an inner function shares lasts for one poke, unless a decorator made it.
        outers = [outer for outer in unread if outer is not code and is_inside(code, outer)]
        is_passing = outers and not any(isinstance(parent(use), ast.Return) for use in _uses(code))
        if (method.shared_writes and not is_passing) or (method.writes and _class_of(code) not in {None, *made_anew}):
            yield code


def _uses(code: Code) -> list[ast.Name]:
    return symbol.uses if (symbol := symbol_of(code)) else []


def _lasting_parameters(poke: Poke) -> Iterator[ast.arg]:
    """Every poke gets the same context, op_args, op_kwargs and defaults."""
    for code in poke.reached:
        function, is_entry = _as_function(code), code in poke.entries
        mutable = {name for name, value in defaults(function).items() if not isinstance(value, ast.Constant)}
        yield from (
            named for named in parameters(function) if (is_entry or named.arg in mutable) and not self_class(named)
        )
        yield from filter(None, [code.args.vararg, code.args.kwarg] if is_entry else [])


def _changes(project: Project, poke: Poke, lasting: list[ast.AST]) -> Iterator[ast.AST]:
    for node in lasting:
        # The dict of a `**` parameter is new at each call; what it holds is not.
        is_fresh = node is getattr(parent(node), "kwarg", None)
        for holder in project.fact(Mappings).provenance.holders(node):
            change = _change_in_place(holder, is_fresh)
            if change and poke.runs(change):
                yield change


def _first_readings(project: Project, poke: Poke) -> Iterator[ast.AST]:
    """Cached functions that read the clock, or what the poke reads again to compare."""
    calls = {code: [node for node in run_by(code) if isinstance(node, ast.Call)] for code in poke.reached}
    cached = [
        code
        for code in poke.reached
        if any(last_name(getattr(part, "func", part)) in _CACHES for part in getattr(code, "decorator_list", ()))
    ]
    repeated = {ast.unparse(call.func) for code in poke.reached if code not in cached for call in calls[code]}
    for code in cached:
        if any(ast.unparse(call.func) in repeated or _is_changing(project, call) for call in calls[code]):
            yield code


def _pushes_pulled(project: Project, sensor: Sensor, poke: Poke) -> Iterator[ast.Call]:
    calls = [node for code in poke.reached for node in run_by(code) if isinstance(node, ast.Call)]
    task_id = known_text(project.names, sensor.settings.only("task_id")).rpartition(".")[2]
    keys = []
    for call in calls:
        if _is_xcom(call, "xcom_pull", "get_value", "get_one", "get_many"):
            source = known_text(project.names, keyword(call, "task_ids")).rpartition(".")[2]
            is_default = last_name(call.func) == "xcom_pull" and len(call.args) < 2 and not keyword(call, "key")
            if source == "None" or may_equal(source, task_id):
                keys.append("return_value" if is_default else known_text(project.names, keyword(call, "key")))
    for call in calls:
        if _is_xcom(call, "xcom_push", "set"):
            pushed = known_text(project.names, argument(call, 0, "key"))
            if any(may_equal(pushed, HOLE if key == "None" else key) for key in keys):
                yield call


def _is_xcom(call: ast.Call, of_task: str, *of_model: str) -> bool:
    name = last_name(call.func)
    return name == of_task or (name in of_model and last_name(getattr(call.func, "value", call)) == "XCom")


def _change_in_place(holder: ast.AST, is_fresh: bool = False) -> ast.AST | None:
    """To the object or to what it holds; for a fresh one, only the latter."""
    outer = parent(holder)
    match outer:
        case ast.Call(func=ast.Name(id="next" | "setattr"), args=[changed, *_]) if changed is holder:
            return outer
        case ast.AugAssign(target=changed, value=ast.List() | ast.Set() | ast.Dict()) if changed is holder:
            return outer
        case ast.Assign(targets=[target], value=value) if value is holder and (alias := symbol_of(target)):
            later = (use for use in alias.uses if use.lineno > outer.lineno)
            return next(filter(None, (_change_in_place(use, is_fresh) for use in later)), None)
        case ast.Attribute(value=owner) | ast.Subscript(value=owner) if owner is holder:
            name, call = last_name(outer), call_of(outer)
            # `logical_date.add(days=1)` changes nothing.
            is_mutator = call and name in _MUTATORS and not (name == "add" and call.keywords)
            if (is_mutator or not isinstance(outer.ctx, ast.Load)) and not is_fresh:
                return outer
            return _change_in_place(call if call and name in ("get", "pop", "setdefault") else outer)
    return None


def _is_changing(project: Project, call: ast.Call) -> bool:
    dotted = project.names.qualified(call.func) or ""
    return dotted.rpartition(".")[2] in _CHANGING_CALLS or dotted.startswith(_CHANGING_PREFIXES)


def _is_field(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) and bool(self_class(node.value))


def _is_from_outside(node: ast.AST, code: Code) -> bool:
    symbol = symbol_of(node) if isinstance(node, ast.Name) else None
    return symbol is not None and not is_inside(symbol.scope.node, code) and is_inside(scope_of(node).node, code)


def _is_variable(name: ast.AST) -> bool:
    """Not the module in `os.remove(...)`, which acts outside the process."""
    symbol = symbol_of(name)
    is_module = symbol is not None and isinstance(parent(symbol.bindings[0]), ast.Import)
    return not (is_module and last_name(parent(name) or name) in _MUTATORS)


def _class_of(code: Code) -> ast.ClassDef | None:
    return None if isinstance(code, ast.Lambda) else class_around(code)


def _as_function(code: Code) -> Function:
    if not isinstance(code, ast.Lambda):
        return code
    return ast.FunctionDef("lambda", code.args, [ast.Return(code.body)], [], None, None, lineno=code.lineno)
