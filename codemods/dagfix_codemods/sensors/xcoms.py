"""What a sensor loses because its XComs are cleared each time that it is rescheduled."""

import ast
from collections.abc import Iterator

from dagfix.analysis.flow.frames import Frames
from dagfix.analysis.flow.strings import HOLE, known_text, may_equal
from dagfix.analysis.python.hidden_uses import Obstacle
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    argument,
    block_of,
    is_inside,
    keyword,
    last_name,
    parent,
    scope_of,
    statement_of,
)
from dagfix_codemods.sensors.poke import Poke

KEEPS_XCOM = "it keeps state in its own XCom, which each reschedule clears"
_PUSHED_EARLY = "it may push an XCom before its last poke, and each reschedule clears that"


def lost_xcoms(poke: Poke) -> Iterator[Obstacle]:
    calls = [node for node in poke.running if isinstance(node, ast.Call)]
    pulled = list(_own_keys_pulled(poke, calls))
    for call in (call for call in calls if _is_xcom(call, "xcom_push", "set")):
        is_operators = last_name(getattr(call.func, "value", call)) == "self"
        key = known_text(poke.project.names, argument(call, int(is_operators), "key"))
        if any(may_equal(key, other) for other in pulled):
            yield Obstacle.at(call, KEEPS_XCOM, "keep that in a Variable or outside Airflow")
        elif not _is_in_last_poke(poke, call, HOLE not in key, ()):
            yield Obstacle.at(call, _PUSHED_EARLY, "push only just before it returns True")


def _own_keys_pulled(poke: Poke, calls: list[ast.Call]) -> Iterator[str]:
    names = poke.project.names
    task_id = known_text(names, poke.sensor.settings.only("task_id")).rpartition(".")[2]
    for call in calls:
        if _is_xcom(call, "xcom_pull", "get_value", "get_one", "get_many"):
            source = known_text(names, keyword(call, "task_ids")).rpartition(".")[2]
            is_default = last_name(call.func) == "xcom_pull" and len(call.args) < 2 and not keyword(call, "key")
            if source == "None" or may_equal(source, task_id):
                key = "return_value" if is_default else known_text(names, keyword(call, "key"))
                yield HOLE if key == "None" else key


def _is_xcom(call: ast.Call, of_task: str, *of_model: str) -> bool:
    name = last_name(call.func)
    return name == of_task or (name in of_model and last_name(getattr(call.func, "value", call)) == "XCom")


def _is_in_last_poke(poke: Poke, call: ast.Call, has_one_key: bool, inner: tuple[ast.AST, ...]) -> bool:
    """The poke that makes the call succeeds, or the one that succeeds makes it again."""
    function = scope_of(call).unit.node
    if not isinstance(function, Function) or function in inner:
        return False
    returns = [node for node in poke.running if isinstance(node, ast.Return) and scope_of(node).unit.node is function]
    statement = statement_of(call)
    is_always = statement in function.body and isinstance(statement, ast.Expr) and statement.value is call
    is_always = is_always and all(_is_constant(one.value, False) for one in returns if one.lineno < call.lineno)
    if any(entry.code is function for entry in poke.entries):
        return (has_one_key and is_always) or _leads_to_success(statement, returns)
    callers = [one for one in poke.running if isinstance(one, ast.Call) and function in _targets(poke, one)]
    return bool(callers) and all(
        (isinstance(parent(caller), ast.Return) and _is_entry(poke, caller) and _leads_to_success(statement, returns))
        or _is_in_last_poke(poke, caller, has_one_key and is_always, (*inner, function))
        for caller in callers
    )


def _targets(poke: Poke, call: ast.Call) -> list[Function]:
    return poke.project.fact(Frames).functions(call, call.func)


def _is_entry(poke: Poke, node: ast.AST) -> bool:
    return any(entry.code is scope_of(node).unit.node for entry in poke.entries)


def _leads_to_success(statement: ast.stmt, returns: list[ast.Return]) -> bool:
    """Every `return` that can follow it gives a true value."""
    tests: list[str] = []
    current: ast.AST | None = statement
    while current is not None and not isinstance(current, Function):
        outer = parent(current)
        if isinstance(outer, ast.If) and current in outer.body:
            tests.append(ast.unparse(outer.test))
        block = block_of(current) if isinstance(current, ast.stmt) else []
        start = block.index(current) if isinstance(current, ast.stmt) else 0
        for later in block[start if isinstance(current, ast.For | ast.While) else start + 1 :]:
            if not all(_is_true(one.value, tests) for one in returns if is_inside(one, later)):
                return False
            if isinstance(later, ast.Return):
                return True
        current = outer
    return False


def _is_true(value: ast.expr | None, tests: list[str]) -> bool:
    """`tests` are those of the `if`s around the push."""
    if isinstance(value, ast.Call) and last_name(value.func) in ("PokeReturnValue", "bool"):
        return _is_true(argument(value, 0, "is_done"), tests)
    return _is_constant(value, True) or (isinstance(value, ast.Name) and value.id in tests)


def _is_constant(value: ast.expr | None, truth: bool) -> bool:
    return not truth if value is None else isinstance(value, ast.Constant) and bool(value.value) is truth
