"""The places that name a task or a DAG by its id: pulls, sensors and branches, in Python and in Jinja."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path
from typing import Literal

from dagfix.analysis.flow.calls import parameters
from dagfix.analysis.flow.values import assigned_value
from dagfix.analysis.project import Project
from dagfix.analysis.python.module import Module
from dagfix.analysis.python.scopes import Function
from dagfix.analysis.python.tree import (
    argument,
    call_of,
    function_around,
    inner_scope,
    keyword,
    last_name,
    module_of,
    parent,
    scope_of,
    span,
    symbol_of,
    text_of,
)
from dagfix.rewrite.edit.draft import Range, range_of
from dagfix_codemods.subdags.find.tasks import Task
from dagfix_codemods.subdags.find.values_by_caller import Reader, is_from_context
from dagfix_codemods.subdags.ids.strings import ANY, LIVE, pieces

Kind = Literal["pull", "sensor", "marker", "branch"]

BRANCH_KEYWORDS = ("follow_task_ids_if_true", "follow_task_ids_if_false")

_AWAITED = ("external_task_id", "external_task_ids", "external_task_group_id")
_OWN_DAG = re.compile(r"(dag|ti|task|task_instance|dag_run)\.dag_id")
_PULL = re.compile(r"\bxcom_pull\(")
_ESCAPED_LITERAL = re.compile(r"""\\(['"])(.*?)\\\1""")
_HOLE = re.compile(r"\{[^{}]*\}|%(\(\w+\))?[sd]")
_LIVE_IN_SOURCE = "^"


@dataclass(frozen=True)
class Spot:
    """One id."""

    values: frozenset[str]
    place: Range | None = None
    """None where it cannot be edited."""
    node: ast.expr | None = None
    """None in Jinja."""


UNKNOWN = Spot(frozenset([ANY]))


@dataclass(frozen=True)
class Mention:
    kind: Kind
    home: ast.AST | Path
    """The call, the string or the template file."""
    dag: Spot | None
    tasks: tuple[Spot, ...]


def all_mentions(project: Project) -> list[Mention]:
    """Pulls, sensors and markers. Use `project.fact(all_mentions)`."""
    reader, found = project.fact(Reader), list[Mention]()
    for path, source in project.sources.items():
        if not any(word in source.text for word in ("xcom_pull", "XCom.get_", "external_dag_id", "ExternalTask")):
            continue
        if module := project.modules.get(path):
            found += _in_python(reader, module)
        elif path.suffix != ".py":
            found += [_placed(pull, path, path, 0) for pull in _pulls(source.text)]
    return found


def _in_python(reader: Reader, module: Module) -> Iterator[Mention]:
    for call in module.nodes(ast.Call):
        if last_name(call.func) == "xcom_pull":
            shift = int(takes_context(call))
            tasks, dag = argument(call, shift, "task_ids"), argument(call, shift + 1, "dag_id")
            if dag is None or _is_own_dag(reader, dag):
                yield Mention("pull", call, None, _spots(reader, tasks))
            else:
                yield from _for_each_caller(reader, "pull", call, dag, [tasks])
        elif keyword(call, "external_dag_id") or last_name(call.func).startswith("ExternalTask"):
            yield from _of_sensor(reader, call)
    for node in module.nodes(ast.Attribute):
        is_lookup = node.attr in ("get_one", "get_many") and last_name(node.value) == "XCom"
        if is_lookup or (node.attr == "xcom_pull" and not call_of(node)):
            yield Mention("pull", node, None, (UNKNOWN,))
    constants = (node for node in module.nodes(ast.Constant) if type(node.value) is str and "xcom_pull" in node.value)
    for string in dict.fromkeys(map(whole_string, constants)):
        if not isinstance(parent(string), ast.Expr):
            yield from _in_string(reader, string)


def _of_sensor(reader: Reader, call: ast.Call) -> Iterator[Mention]:
    """Ids that come through `**`, `default_args` or `expand` are read but not edited."""
    kind: Kind = "marker" if "Marker" in last_name(call.func) else "sensor"
    entries = reader.dags.default_args(call) | reader.mappings.keywords(call)
    if isinstance(outer := parent(call), ast.Attribute) and (expansion := call_of(outer)):
        entries |= reader.mappings.keywords(expansion)

    def read(*keys: str) -> list[Spot]:
        values = (value for key in keys for value in entries.values.get(key, ()))
        return [Spot(spot.values) for value in values for spot in _spots(reader, value)]

    dag = keyword(call, "external_dag_id")
    if dag and not read(*(key for key in _AWAITED if not keyword(call, key))):
        yield from _for_each_caller(reader, kind, call, dag, [keyword(call, key) for key in _AWAITED])
    else:
        yield from (Mention(kind, call, spot, tuple(read(*_AWAITED))) for spot in read("external_dag_id"))


def _is_own_dag(reader: Reader, node: ast.expr) -> bool:
    is_running = isinstance(node, ast.Attribute) and node.attr == "dag_id" and is_from_context(reader, node.value)
    return is_running or reader.literals(node) == {None}


def _for_each_caller(
    reader: Reader, kind: Kind, call: ast.Call, dag: ast.expr, tasks: list[ast.expr | None]
) -> Iterator[Mention]:
    """A helper that is given both ids names other tasks for each of its callers, so those are edited."""
    function, written = function_around(call), [dag, *filter(None, tasks)]
    symbols = {symbol_of(named): named.arg for named in parameters(function)} if function else {}
    calls = reader.sites.calls(function) if function and all(symbol_of(node) in symbols for node in written) else None
    given = [reader.sites.arguments(function, one) for one in calls] if function and calls else []
    if not given or any(symbols[symbol_of(node)] not in arguments for node in written for arguments in given):
        yield Mention(kind, call, _spot(reader, dag), tuple(spot for node in tasks for spot in _spots(reader, node)))
        return
    is_only_use = all(symbol and len(symbol.uses) == len(symbol.bindings) == 1 for symbol in map(symbol_of, written))
    for arguments in given:
        first, *others = (arguments[symbols[symbol_of(node)]] for node in written)
        spots = [_spot(reader, first), *(spot for node in others for spot in _spots(reader, node))]
        spots = spots if is_only_use and others else [Spot(spot.values) for spot in spots]
        yield Mention(kind, call, spots[0], tuple(spots[1:]))


def takes_context(pull: ast.Call) -> bool:
    """An operator's own `xcom_pull` takes the context first."""
    return isinstance(pull.func, ast.Attribute) and last_name(pull.func.value) == "self"


def whole_string(node: ast.expr) -> ast.expr:
    """The f-string, sum or `format` call that a literal is a part of."""
    while True:
        outer = parent(node)
        outer = parent(outer) if isinstance(outer, ast.Attribute | ast.FormattedValue) else outer
        if not isinstance(outer, ast.expr) or not pieces(outer):
            return node
        node = outer


def _spot(reader: Reader, node: ast.expr) -> Spot:
    """A variable that serves nothing else is edited where it gets its value."""
    symbol = symbol_of(node)
    value = assigned_value(symbol) if symbol and len(reader.names.references(symbol)) == 1 else None
    node = value if value and pieces(value) and scope_of(value) is scope_of(node) else node
    return UNKNOWN if None in reader.literals(node) else Spot(reader.texts(node), range_of(node), node)


def _spots(reader: Reader, node: ast.expr | None) -> tuple[Spot, ...]:
    match node:
        case None | ast.Constant(value=None):
            return ()
        case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
            return tuple(spot for part in parts for spot in _spots(reader, part))
        case ast.IfExp(body=body, orelse=orelse):
            return *_spots(reader, body), *_spots(reader, orelse)
        case ast.ListComp(elt=element) | ast.GeneratorExp(elt=element):
            return _spots(reader, element)
    lists = [value for value, _ in reader.values(node) if isinstance(value, ast.List | ast.Tuple | ast.ListComp)]
    # A list that is written elsewhere may have other uses, so it is read but not edited.
    return tuple(Spot(spot.values) for one in lists for spot in _spots(reader, one)) or (_spot(reader, node),)


def branch_mention(reader: Reader, task: Task) -> Mention:
    """The ids that a branch may choose."""
    results = [node for key in BRANCH_KEYWORDS for node, _ in task.given(key)]
    callables = [value for bound in task.given("python_callable") for value, _ in reader.values(*bound)]
    definition = reader.project.classes.definition(task.call.func)
    methods = [member for owner in (reader.sites.lineage(definition) if definition else ()) for member in owner.body]
    callables += [method for method in methods if getattr(method, "name", "") == "choose_branch"]
    is_complete = bool(results or callables or task.function)
    for function in (*callables, *filter(None, [task.function])):
        if isinstance(function, ast.Lambda):
            results.append(function.body)
        elif isinstance(function, Function):
            returns = module_of(function).nodes(ast.Return)
            results += [node.value for node in returns if node.value and scope_of(node) is inner_scope(function)]
        else:
            is_complete = False
    spots = [spot for node in results if isinstance(node, ast.expr) for spot in _spots(reader, node)]
    return Mention("branch", task.call, None, (*spots, *([] if is_complete else [UNKNOWN])))


_Part = tuple[str, int, int]
_Pull = tuple[_Part | None, list[_Part]] | None


def _in_string(reader: Reader, string: ast.expr) -> Iterator[Mention]:
    """The source shows where an id stands; the finished string shows what it is."""
    options = [
        {part} if isinstance(part, str) else {ANY if "xcom_pull" in text else text for text in reader.texts(part)}
        for part in pieces(string) or ()
    ]
    finished = [_pulls("".join(choice).replace(LIVE, _LIVE_IN_SOURCE)) for choice in islice(product(*options), 64)]
    path = module_of(string).path
    for index, written in enumerate(_pulls(text_of(string))):
        mention = _placed(written, string, path, span(string)[0])
        versions = [_placed(pulls[index], string, path, 0) for pulls in finished if index < len(pulls)]
        if written is None and versions:
            first = versions[0]
            mention = replace(first, dag=first.dag and UNKNOWN, tasks=tuple(UNKNOWN for _ in first.tasks))
        if versions and all(len(version.tasks) == len(mention.tasks) for version in versions):
            dag = mention.dag and _with_values(mention.dag, [version.dag for version in versions])
            tasks = (_with_values(spot, [one.tasks[n] for one in versions]) for n, spot in enumerate(mention.tasks))
            mention = replace(mention, dag=dag, tasks=tuple(tasks))
        yield mention


def _with_values(spot: Spot, versions: list[Spot | None]) -> Spot:
    return replace(spot, values=frozenset(value for one in versions for value in (one or UNKNOWN).values))


def _placed(pull: _Pull, home: ast.AST | Path, path: Path, offset: int) -> Mention:
    def spot(part: _Part) -> Spot:
        return Spot(frozenset([part[0]]), (path, offset + part[1], offset + part[2]))

    if pull is None:
        return Mention("pull", home, None, (UNKNOWN,))
    return Mention("pull", home, pull[0] and spot(pull[0]), tuple(map(spot, pull[1])))


def _pulls(text: str) -> list[_Pull]:
    """A call in Jinja is close enough to Python for its parser. No replacement here moves a character."""
    plain = _ESCAPED_LITERAL.sub(r" \1\2\1 ", text).replace("~", "+")
    plain = re.sub(r"\\?\n|[^\x00-\x7f]", lambda found: ("_" if found[0][-1] != "\n" else " ") * len(found[0]), plain)
    return [_pull(text, plain, found.start()) for found in _PULL.finditer(plain)]


def _pull(text: str, plain: str, start: int) -> _Pull:
    def part(node: ast.expr) -> _Part:
        value = "".join(piece if isinstance(piece, str) else ANY for piece in pieces(node) or [node])
        is_live = "child_id(" in ast.unparse(node) or last_name(node) == "task_id"
        value = LIVE if is_live else _HOLE.sub(ANY, value).replace(_LIVE_IN_SOURCE, LIVE)
        begin, end = start + node.col_offset, start + (node.end_col_offset or 0)
        is_escaped = text[begin - 1] == "\\"
        return value, begin - is_escaped, end + is_escaped

    for closing in islice(re.finditer(r"\)", plain[start:]), 8):
        try:
            call = ast.parse(plain[start : start + closing.end()], mode="eval").body
        except (SyntaxError, ValueError):
            continue
        if isinstance(call, ast.Call):
            tasks, dag = argument(call, 0, "task_ids"), argument(call, 1, "dag_id")
            listed = tasks.elts if isinstance(tasks, ast.List | ast.Tuple) else [tasks] if tasks else []
            return part(dag) if dag and not _OWN_DAG.fullmatch(ast.unparse(dag)) else None, list(map(part, listed))
    return None
